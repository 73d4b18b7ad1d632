#pragma once

// The parts of the benchmark, which main.cc names.
namespace banditd::bench {

void Batches();
void Busy();
void CampaignSoak();
void Campaigns();
void Contexts();
void EngineAlone();
void Floods();
void Http();
void Idle();
void Library();
void Neighbours();
void Offline();
void Operating();
void Overload();
void Reports();
void Rewards();
void Settings();
void Targeting();
void Unary();

}  // namespace banditd::bench

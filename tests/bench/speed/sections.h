#pragma once

// The parts of the benchmark. Each is in the file of its name.
namespace banditd::bench {

void Batches();
void Busy();
void EngineAlone();
void Features();
void Campaigns();
void Floods();
void Http();
void Idle();
void Library();
void Neighbours();
void Offline();
void Reports();
void Rewards();

void Soak();
void Unary();

}  // namespace banditd::bench

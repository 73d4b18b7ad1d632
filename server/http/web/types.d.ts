// What server/http/dashboard.cc sends. Counts in a report are proto3 JSON's strings.
interface Listing {
  next: string;
  experiments: {name: string; state: string; arms: number; policy: string}[];
}

interface ArmReport {
  name: string;
  state: string;
  selections: string;
  observations: string;
  share: number;
  meanReward: number;
  probabilityBest: number;
  estimate?: {mean: number; low: number; high: number};
}

interface Details {
  policy: string;
  reward: string;
  stops: string;
  report: {
    name: string;
    state: string;
    verdict: string;
    warnings: string[];
    epsilon?: number;
    decisions: string;
    runningDecisions: string;
    stopAfterDecisions: string;
    rewardSum: number;
    meanReward: number;
    gainOverEqualSplit: number;
    gainLow?: number;
    gainHigh?: number;
    arms: ArmReport[];
    segments: {feature: string; value: string; leader: string; meanReward: number; probabilityBest: number}[];
  };
  drawn: string[];
  history: {time: number; selections: number; sum: number; count: number; arms: number[]}[];
  schedule: [number, number][];
}

// The parts of the API's messages that the console uses. Proto3 JSON gives an int64 as a string.
interface Estimate {mean: number; low: number; high: number}
interface Caller {name: string; mayOperate: boolean; patterns: string[]}
interface Arm {name: string; state: string; payload: string; url: string; group: string; bid?: number}
interface Budget {arm?: string; group?: string; selections?: string; spend?: number; period: string; pacing: string}
interface BudgetReport {budget: Budget; limit: number; used: number; pending: number; projected: number; status: string}
interface Change {time: string; caller: string; action: string; detail: string}

interface Experiment {
  name: string; etag: string; state: string; winner: string; createTime: string; timeZone: string;
  arms: Arm[];
  stopping?: object;
  reward: {kind: string};
  metrics: {name: string; kind: string; lowerIsBetter: boolean}[];
  holdout?: {share: number};
  budgets: Budget[];
}

interface MetricReport {
  name: string; rewards: string; rewardSum: number; meanReward: number; retractedRewards: string;
  estimate?: Estimate; lift?: Estimate;
}

interface ArmReport {
  name: string; state: string; withheld: string;
  selections: string; rewards: string; observations: string;
  rewardSum: number; meanReward: number; share: number; probabilityBest: number; spend: number; bid?: number;
  estimate?: Estimate;
  metrics: MetricReport[];
}

interface ExperimentReport {
  name: string; etag: string; state: string; settings: string; verdict: string; warnings: string[];
  leader: string; winner: string; winnerFinal: boolean;
  decisions: string; runningDecisions: string; stopAfterDecisions: string; retractedRewards: string;
  epsilon?: number; rewardSum: number; meanReward: number;
  gainOverEqualSplit: number; gainLow?: number; gainHigh?: number; lift?: Estimate;
  arms: ArmReport[];
  metrics: MetricReport[];
  budgets: BudgetReport[];
  segments: {feature: string; value: string; leader: string; meanReward: number; probabilityBest: number}[];
}

interface Summary {
  name: string; time?: string; state: string; createTime?: string; activeArms: number; policy: string;
  recentSelections: string; recentRewards: string; hourlySelections: string[];
  leader: string; probabilityBest: number; clear: boolean; winnerFinal: boolean;
  budget?: BudgetReport; budgets: number; warning: string; warnings: number;
}

interface SummaryPage {
  summaries: Summary[];
  totalSize: number; unfilteredSize: number; unfilteredWithWarnings: number; pending: number;
  recentSelections: string; recentRewards: string;
}

interface Timeline {
  startTime: string; endTime: string; step: string; learnedOnly: boolean;
  selections: number[]; rewardSums: number[]; observations: number[];
  arms: {name: string; selections: number[]}[];
  pauses: {startTime: string; endTime?: string}[];
  schedules: {decisions: string[]; epsilon: number[]}[];
}

interface Answers {
  GetCaller: Caller; ListSummaries: SummaryPage; GetReport: ExperimentReport; GetTimeline: Timeline;
  ListChanges: {changes: Change[]};
  GetExperiment: Experiment; CreateExperiment: Experiment; UpdateExperiment: Experiment;
  PauseExperiment: Experiment; ResumeExperiment: Experiment; StopExperiment: Experiment;
}

// The console's own types.
type CallError = import("./api.js").CallError;

interface Query<Value> {
  method: keyof Answers; request: object; subject: unknown; key: string; every: number;
  // The latest answer and its time, and the error if a later call has failed.
  value?: Value; time: number; error?: CallError;
  // Whether the present request has been answered, or has failed.
  isCurrent: boolean;
  // It is set while a call is on its way.
  controller?: AbortController;
  sent: number; due: number;
}

// What the parts of an experiment's page are drawn from. `drawn` names the arms that have colours.
interface Shown {report: ExperimentReport; experiment: Experiment; params: URLSearchParams; mayOperate: boolean; drawn: string[]}

interface Column<Row> {
  label: string; cell: (row: Row) => unknown;
  // Its CSS classes.
  kind?: string;
  hidden?: boolean; heading?: unknown; sorted?: "ascending" | "descending";
}

interface ChartLine {
  label: string;
  // As #rrggbb.
  colour: string;
  kind?: "bars" | "dots" | "dashed" | "heavy";
  // A null is a gap.
  xs: number[]; values: (number | null)[];
  // Standard errors, which are drawn as 95% intervals.
  errors?: number[];
}

interface ChartSpec {
  label: string; lines: ChartLine[];
  format: (value: number) => string; formatTick?: (value: number) => string; formatX?: (x: number) => string;
  // Whether x is in milliseconds since the epoch.
  time?: boolean;
  xLabel?: string; range?: [number, number]; fromZero?: boolean;
  marks?: {at: number; label: string}[];
  shades?: {from: number; to: number; label: string}[];
  // Left out, the chart zooms by itself.
  onZoom?: (range?: [number, number]) => void;
}

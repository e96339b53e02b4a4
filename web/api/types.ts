// The parts of docs/openapi.yaml that the pages read. Null is unknown.
export type Figure = number | null;
export type Text = string | null;
export type Query = Record<string, string | number | null | undefined>;

export interface Caller {
  name: string;
  role: string;
  proof: string;
}

export interface Cost {
  allocated: Figure;
  wasted: Figure;
  failed: Figure;
  avoidable: Figure;
}
export interface Use {
  efficiency: Figure;
  unmeasured_share: Figure;
}
export interface TimeUse extends Use {
  allocated_s: Figure;
  measured_s: Figure;
}
export interface MemoryUse extends Use {
  allocated_byte_s: Figure;
  measured_byte_s: Figure;
}
export interface Tally {
  jobs: number;
  failed_jobs: number;
  cpu: TimeUse;
  memory: MemoryUse;
  gpu: TimeUse;
  cost: Cost;
}
export interface Group extends Tally {
  key: Text;
}
export interface Change extends Tally {
  user: Text;
  name: Text;
  latest_job: string;
  sbatch_flags: string[];
  settings: string[];
  saving: Figure;
  notes: string[];
}
export interface Savings {
  advised_jobs: number;
  applied_jobs: number;
  ended_jobs: number;
  memory_kills: number;
  time_kills: number;
  kills_averted: number;
  saved_memory_byte_s: number;
  saved_cpu_s: number;
  saved_cost: number;
  kill_cost: number;
}
export interface Prices {
  currency: string;
  cpu_hour: number;
  memory_gb_hour: number;
  gpu_hour: number;
}
export interface Report {
  first_submit: Figure;
  last_submit: Figure;
  prices: Prices;
  total: Tally;
  advice: Savings;
  top: Change[];
  group_by: string;
  group_count: number;
  groups: Group[];
}
export interface Held {
  allocated: Figure[];
  measured: Figure[];
  used: Figure[];
}
export interface Usage {
  step_s: Figure;
  time: number[];
  cpu: Held;
  gpu: Held;
  memory: { allocated_bytes: Figure[]; measured_bytes: Figure[]; used_bytes: Figure[] };
}

/** Of a pod's container. */
export interface Bounds {
  cpu_request_millis: Figure;
  cpu_limit_millis: Figure;
  mem_limit_bytes: Figure;
}
export interface Job extends Bounds {
  id: string;
  user: Text;
  account: Text;
  name: Text;
  partition: Text;
  qos: Text;
  cluster: Text;
  state: Text;
  states: string[];
  elements: number;
  node_list: Text;
  gpu_model: Text;
  failure_cause: Text;
  scheduler: Text;
  image: Text;
  owner: Text;
  reason: Text;
  notes: string[];
  submit: Figure;
  start: Figure;
  end: Figure;
  elapsed_s: Figure;
  time_limit_s: Figure;
  exit_code: Figure;
  cpus: Figure;
  gpus: Figure;
  mem_request_bytes: Figure;
  mem_peak_bytes: Figure;
  cpu_time_s: Figure;
  gpu_time_s: Figure;
  cpu_efficiency: Figure;
  mem_efficiency: Figure;
  gpu_efficiency: Figure;
  cost: Cost;
  submit_line?: Text;
  work_dir?: Text;
  script?: Text;
}
export interface Jobs {
  jobs: Job[];
  total: number;
  next_cursor?: Text;
  currency?: string;
}
export interface Finding {
  id: string;
  title: string;
  evidence: string;
  fix: string;
  sbatch_flags: string[];
  settings: string[];
  expected_kill: Figure;
  lost: { cpu_s: number; memory_byte_s: number; gpu_s: number };
}
export interface Findings {
  findings: Finding[];
}
export interface Phase {
  name: string;
  offset_s: number;
  elapsed_s: number;
  mean_cpus: Figure;
  mem_peak_bytes: Figure;
  mean_gpus: Figure;
}
export interface Phases {
  phases: Phase[];
}
export interface GpuSeries {
  uuid: string;
  memory_size_bytes: Figure;
  mean_utilisation: Figure;
  utilisation: Figure[];
  memory_bytes: Figure[];
}
export interface NodeSeries {
  node: string;
  cpu_time_s: Figure;
  time: number[];
  cpus: Figure[];
  memory_bytes: Figure[];
  cache_bytes: Figure[];
  throttled_cpus: Figure[];
  read_bytes_per_s: Figure[];
  write_bytes_per_s: Figure[];
  cpu_pressure: Figure[];
  memory_pressure: Figure[];
  io_pressure: Figure[];
  gpus: GpuSeries[];
}
export interface Series extends Bounds {
  start: Figure;
  cpus: Figure;
  mem_request_bytes: Figure;
  node_count: Figure;
  node_names: string[];
  nodes: NodeSeries[];
}

export interface CodeLine {
  function: string;
  file: Text;
  line: Figure;
}
export interface HotLine extends CodeLine {
  share: number;
}
export interface Stretch {
  from: number;
  until: number;
  summary: string;
  bound: string;
  lines: HotLine[];
}
export interface Profile {
  id: string;
  rank: Figure;
  node: string;
  start: number;
  end?: Figure;
  stacks: number;
  stretches?: Stretch[] | null;
}
export interface Profiles {
  job_start: Figure;
  profiles: Profile[];
  odd_rank: { rank: number; node: string; stack: CodeLine[]; usual_stack: CodeLine[] } | null;
}
export type Doing = "running_s" | "gil_s" | "io_s" | "waiting_s" | "kernel_s" | "copy_s";
export type FlameNode = { caller: Figure; line: number } & Record<Doing, number>;
export interface Flame {
  profile: string;
  from: Figure;
  until: Figure;
  lines: CodeLine[];
  nodes: FlameNode[];
}

export type Mark = "underused" | "wrong_size" | "sick" | "pressure" | "silent" | "down";
export interface Gpu {
  index: Figure;
  allocated: boolean;
  utilisation: Figure;
  memory_share: Figure;
  temperature_c: Figure;
  marks: Mark[];
}
export interface ClusterNode<G = Gpu> {
  name: string;
  cluster: Text;
  state: Text;
  partitions: string[];
  agent: "live" | "silent" | "none";
  seen: Figure;
  cpus: Figure;
  mem_bytes: Figure;
  allocated_cpus: Figure;
  allocated_mem_bytes: Figure;
  job_count: Figure;
  used_cpus: Figure;
  used_mem_bytes: Figure;
  cpu_pressure: Figure;
  memory_pressure: Figure;
  io_pressure: Figure;
  marks: Mark[];
  gpus: G[];
}
export interface Nodes {
  taken: number;
  nodes: ClusterNode[];
}
export interface GpuDetail extends Gpu {
  uuid: Text;
  model: Text;
  memory_size_bytes: Figure;
  memory_bytes: Figure;
  power_w: Figure;
  job: Text;
  flags: { kind: string; active: boolean; evidence: string }[];
}
export interface NodeJob {
  id: string;
  user: Text;
  name: Text;
  start: Figure;
  cpus: Figure;
  cpu_request_millis: Figure;
  mem_request_bytes: Figure;
  gpus: Figure;
  used_cpus: Figure;
  used_mem_bytes: Figure;
}
export interface NodeDetail {
  taken: number;
  node: ClusterNode<GpuDetail> & { reason: Text };
  jobs: NodeJob[];
}

export interface Risks {
  risk: Figure;
  request_risk: Figure;
}
export type Percentile = "requested" | "recommended" | "p05" | "p50" | "p95";
export type Sizing<Unit extends string> = Record<`${Percentile}${Unit}`, Figure> & Partial<Risks> & { method: string };
export interface Check {
  id: string;
  line: Figure;
  message: string;
  fix: Text;
}
export interface Advice extends Risks {
  memory: Sizing<"_bytes">;
  time: Sizing<"_s">;
  cpus: Sizing<"">;
  gpu: { memory: Sizing<"_bytes"> } | null;
  sbatch_flags: string[];
  evidence: string[];
  warnings: string[];
  setup_warnings: string[];
  components?: Advice[];
  /** These four are for a Kubernetes manifest. */
  containers?: Advice[];
  workload?: string;
  container?: string;
  settings?: string[];
  diff?: Text;
  checks?: Check[];
  like_jobs?: Job[];
}

export interface Score {
  jobs: number;
  kills: number;
  kill_rate: Figure;
  promised_kill_rate: Figure;
  median_error: Figure;
  waste_share: Figure;
  request_waste_share: Figure;
}
export interface Period {
  from: number;
  until: number;
  memory: Score | null;
  time: Score | null;
  savings: Savings | null;
}
export interface Scores {
  step_s: Figure;
  total: Period;
  periods: Period[];
}
export interface Model {
  target_risk: number;
  currency: string;
  model: { version: number; trained_at: number; jobs: number } | null;
  replayed: Scores | null;
  submitted: Scores;
}

export interface AuditEntry {
  number: number;
  at: number;
  actor: string;
  role: string;
  proof: string;
  peer: Text;
  action: string;
  detail: Text;
  status: number;
}
export interface Audit {
  entries: AuditEntry[];
}
export interface Verification {
  ok: boolean;
  entries: number;
  head: Text;
  fault: Text;
}

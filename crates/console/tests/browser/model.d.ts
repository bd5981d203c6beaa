// The JSON of the API, for checking the pages. `src/model.rs` says what each field means.

declare namespace Api {
  type Phase = "starting" | "active" | "inactive" | "answering" | "stopping" | "finished";
  type Health = "healthy" | "slow" | "failing" | "stalled";

  interface Status {
    name: string;
    version: string;
    guarantee: string;
    started: number;
    uptime: number;
    threads: number;
    phase: Phase;
    health: Health;
    findings: Finding[];
    bottleneck: string | null;
    components: Component[];
    edges: Edge[];
    transactions: Transactions | null;
    functions: string[];
  }

  interface Component {
    name: string;
    kind: "spout" | "bolt" | "sink" | "function";
    tasks: number;
    health: Health;
    is_queryable: boolean;
    skew: number | null;
    lag: Lag | null;
    figures: Figures;
  }

  interface Figures {
    throughput: number;
    rates: Tuples;
    totals: Tuples;
    busy: number;
    queued: number;
    queue_fill: number;
    latency: Latency | null;
    state: { keys: number; bytes: number } | null;
    watermark: number | null;
    trouble: string | null;
  }

  interface ComponentDetail {
    component: Component;
    tasks: Figures[];
    hot_keys: HotKey[];
    streams: string[];
    /** A gauge that is not finite is null. */
    metrics: Record<string, number | null>;
  }

  interface Transactions {
    last: number;
    decided: number;
    rate: number;
    rollbacks: number;
    stored_bytes: number;
    store_latency: Latency;
  }

  interface Attempt {
    id: number;
    attempt: number;
    step: string;
    time: number;
    took: number;
    records: number;
    retries: number;
    cause: string | null;
  }

  interface Point {
    time: number;
    throughput: number;
    failures: number;
    busy: number;
    queued: number;
    p50: number | null;
    p99: number | null;
    lag: number | null;
    state_bytes: number | null;
  }

  type Tuples = Record<
    "executed" | "emitted" | "acked" | "failed" | "timed_out" | "replayed" | "retried" | "rejected" | "panics",
    number
  >;
  type Finding = { health: Health; component: string | null; message: string };
  type Lag = { amount: number; unit: string };
  type Latency = { p50: number; p99: number; max: number };
  type Edge = { from: string; to: string; stream: string; grouping: string; rate: number };
  type HotKey = { key: string; share: number; task: number };
  type Incident = { time: number; component: string; task: number; message: string; times: number };
  type DeadLetter = { time: number; component: string; task: number; cause: string; content: string };
  type History = { points: Point[] };
  type Sample = { tuples: SampledTuple[]; next: number };
  type SampledTuple = { time: number; task: number; stream: string; tuple: string; is_cut: boolean };
  type StateValue = { key: unknown; value: unknown; transaction: number | null };

  // These are a node's, from `crates/cluster/src/model.rs` and `src/cluster/model.rs`.

  type TopologyStatus = "starting" | "active" | "inactive" | "upgrading" | "failed" | "finished" | "stopping";

  interface Cluster { node: string; is_current: boolean; leader: string | null; nodes: Node[]; topologies: Topology[]; members: Member[] }
  interface Member { group: string; name: string; status: { trouble: string | null; facts: [string, string][] } | null }
  interface Node { name: string; url: string; cores: number; workers: number; is_drained: boolean }
  interface Worker { node: string | null; pid: number | null; tasks: Record<string, number[]> }
  interface Logs { logs: { node: string; worker: number; text: string }[]; missing: Record<string, string> }

  interface Topology {
    name: string;
    status: TopologyStatus;
    trouble: string | null;
    code: string;
    is_transactional: boolean;
    round: number;
    parallelism: Record<string, number>;
    workers: Worker[];
  }
}

import type { PlannerState } from '../model/planner-state.ts';
import type { TaskSpec } from '../model/task.ts';
import type { ClusterView, Role } from '../model/work.ts';
import { FAN_IN } from '../shuffle/merger.ts';
import { isMergeSpec } from './merge-planner.ts';
import type { Plan } from './plan.ts';

export const HEAVY_WEIGHT = 96 << 20;
/** Tables address their bytes with 32-bit numbers. */
const HEAVIEST_WEIGHT = 1 << 30;
export const LIGHT_WEIGHT = 24 << 20;
/** The most input that a light task takes. */
export const LIGHT_BYTES = 1 << 20;

const MAPPERS: readonly Role[] = ['mapper'];
/** Mappers have nothing else to do once a job is mapped, and sharing a large reduce with them shortens it. */
const ANY_WORKER: readonly Role[] = ['reducer', 'mapper'];

/**
 * What a task that fills tables weighs on a worker of this capacity. Memory beyond the default goes partly to more tasks
 * and partly to larger tables, so both grow with its square root. There is room left for two light tasks.
 */
function tableWeight(capacity: number): number {
  const room = capacity - 2 * LIGHT_WEIGHT;
  if (room <= HEAVY_WEIGHT) return HEAVY_WEIGHT;
  return Math.min(Math.floor(room / Math.round(Math.sqrt(room / HEAVY_WEIGHT))), HEAVIEST_WEIGHT);
}

/** Who may run a job's tasks, and how much of a worker each takes. */
export class Weights {
  private readonly capacitiesByRoles = new Map<readonly Role[], number[]>();

  constructor(
    private readonly plan: Plan,
    private readonly state: PlannerState,
    private readonly cluster: ClusterView,
    readonly cores: number | undefined,
  ) {}

  rolesOf(spec: TaskSpec): readonly Role[] {
    if (spec.kind === 'range') return this.rolesOfStage(spec.stage);
    return spec.kind === 'merge' || spec.kind === 'concatenate' || spec.kind === 'output' ? ANY_WORKER : MAPPERS;
  }

  weightOf(spec: TaskSpec, size: number): number {
    // Light tasks share a worker, so only brief ones may be light, or a slow job would leave no room for a small one.
    // A slow stage's merges and concatenations are not light either. Each would have a busy worker start a second thread,
    // and compile for it.
    const isHeavy = size > LIGHT_BYTES || ((spec.kind === 'range' || isMergeSpec(spec)) && this.mayBeSlow(spec.stage));
    const wanted = !isHeavy ? LIGHT_WEIGHT : spec.kind === 'range' ? this.heavyWeightOf(spec.stage) : HEAVY_WEIGHT;
    // A task shrinks to fit small workers, but not below what any task needs.
    const largest = this.capacities(this.rolesOf(spec))[0] || wanted;
    return Math.max(LIGHT_WEIGHT, this.state.roomy ? largest : Math.min(wanted, largest));
  }

  /** How many of a stage's heavy tasks the cluster can run at once. */
  slotsFor(stage: number): number {
    return this.slots(this.rolesOfStage(stage), this.heavyWeightOf(stage));
  }

  get mergeSlots(): number {
    return this.slots(ANY_WORKER, HEAVY_WEIGHT);
  }

  /** How many tasks will share a sink that is read now. Past `FAN_IN` of them, runs are large and have blocks enough. */
  get readers(): number {
    return Math.max(1, Math.min(this.mergeSlots, this.cores ?? FAN_IN));
  }

  private slots(roles: readonly Role[], weight: number): number {
    return this.capacities(roles).reduce((sum, capacity) => sum + Math.max(1, Math.floor(capacity / weight)), 0);
  }

  /** A stage that sorts gets tables as large as suit its smallest worker, so that its tasks fit on all of them. */
  private heavyWeightOf(stage: number): number {
    const sorts = this.plan.stages[stage].writes.some((sink) => this.plan.sinks.get(sink)?.sorted);
    return sorts ? tableWeight(this.capacities(this.rolesOfStage(stage)).at(-1) ?? 0) : HEAVY_WEIGHT;
  }

  private mayBeSlow(stage: number): boolean {
    return this.plan.stages[stage].ticksOf !== undefined || this.state.stages[stage].rate !== undefined;
  }

  private rolesOfStage(stage: number): readonly Role[] {
    return this.plan.stages[stage].sink ? ANY_WORKER : MAPPERS;
  }

  /** Largest first. */
  private capacities(roles: readonly Role[]): number[] {
    const known = this.capacitiesByRoles.get(roles);
    const capacities = known ?? roles.flatMap((role) => this.cluster.capacities[role]).sort((a, b) => b - a);
    this.capacitiesByRoles.set(roles, capacities);
    return capacities;
  }
}

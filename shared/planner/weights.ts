import type { PlannerState } from '../model/planner-state.ts';
import type { TaskSpec } from '../model/task.ts';
import type { ClusterView, Role } from '../model/work.ts';
import type { Plan } from './plan.ts';

export const HEAVY_WEIGHT = 96 << 20;
export const LIGHT_WEIGHT = 24 << 20;
/** The most input that a light task takes. */
export const LIGHT_BYTES = 1 << 20;

const MAPPERS: readonly Role[] = ['mapper'];
/** Mappers have nothing else to do once a job is mapped, and sharing a large reduce with them shortens it. */
const ANY_WORKER: readonly Role[] = ['reducer', 'mapper'];

/** Who may run a job's tasks, and how much of a worker each takes. */
export class Weights {
  constructor(
    private readonly plan: Plan,
    private readonly state: PlannerState,
    private readonly cluster: ClusterView,
    readonly cores: number | undefined,
  ) {}

  rolesOf(spec: TaskSpec): readonly Role[] {
    if (spec.kind === 'range') return this.rolesOfStage(spec.stage);
    return spec.kind === 'merge' || spec.kind === 'output' ? ANY_WORKER : MAPPERS;
  }

  weightOf(spec: TaskSpec, size: number): number {
    // Light tasks share a worker, so only brief ones may be light, or a slow job would leave no room for a small one.
    const wanted =
      size > LIGHT_BYTES || (spec.kind === 'range' && this.mayBeSlow(spec.stage)) ? HEAVY_WEIGHT : LIGHT_WEIGHT;
    // A task shrinks to fit small workers, but not below what any task needs.
    const largest = this.capacities(this.rolesOf(spec)).reduce((most, each) => Math.max(most, each), 0) || wanted;
    return Math.max(LIGHT_WEIGHT, this.state.roomy ? largest : Math.min(wanted, largest));
  }

  /** How many of a stage's heavy tasks the cluster can run at once. */
  slotsFor(stage: number): number {
    const slotsIn = (capacity: number): number => Math.max(1, Math.floor(capacity / HEAVY_WEIGHT));
    return this.capacities(this.rolesOfStage(stage)).reduce((sum, capacity) => sum + slotsIn(capacity), 0);
  }

  private mayBeSlow(stage: number): boolean {
    return this.plan.stages[stage].ticksOf !== undefined || this.state.stages[stage].rate !== undefined;
  }

  private rolesOfStage(stage: number): readonly Role[] {
    return this.plan.stages[stage].sink ? ANY_WORKER : MAPPERS;
  }

  private capacities(roles: readonly Role[]): number[] {
    return roles.flatMap((role) => this.cluster.capacities[role]);
  }
}

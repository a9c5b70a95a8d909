import type { App } from '../model/app.ts';
import { type Heartbeat, heartbeats } from '../model/heartbeat.ts';
import { events } from '../model/messages.ts';
import type { Role } from '../model/work.ts';

/** What Node, the store's driver and the threads themselves take of an instance's memory. */
const RESERVED_BYTES = 112 << 20;

/** Shows the leader that a worker is alive, and what it can hold. */
export class HeartbeatWriter {
  private beats = 0;
  private phase: Heartbeat['phase'] = 'working';
  private lastWrite: Promise<unknown> = Promise.resolve();
  private writing = false;
  /** How many heartbeats have been due since the last one that reached the store. */
  private missed = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly app: App,
    private readonly id: string,
    private readonly role: Role,
    private readonly heldAttempts: () => string[],
  ) {}

  /**
   * Starts the heartbeat. Once `cutOffBeats` in a row have failed to reach the store, each further beat calls
   * `onCutOff`.
   */
  async start(cutOffBeats: number, onCutOff: () => void): Promise<void> {
    await this.announce('working');
    this.timer = setInterval(() => {
      if (++this.missed > cutOffBeats) onCutOff();
      if (!this.writing) this.beat().catch((error: Error) => this.app.log.warn(`A heartbeat failed: ${error.message}`));
    }, this.app.settings.heartbeat);
  }

  async announce(phase: Heartbeat['phase']): Promise<void> {
    this.phase = phase;
    if (phase === 'quit') clearInterval(this.timer);
    await this.lastWrite;
    await this.beat();
    await this.app.store.queues.publish(events, { type: 'worker', worker: this.id });
  }

  private async beat(): Promise<void> {
    const { store, settings, instance } = this.app;
    const write = store.records.put(heartbeats, this.id, {
      role: this.role,
      name: `${this.role}/${instance.index}`,
      beat: ++this.beats,
      intervalMs: settings.heartbeat,
      capacity:
        settings.capacity ?? Math.max(instance.memoryLimitBytes - RESERVED_BYTES, instance.memoryLimitBytes / 4),
      blueprintCapacities: settings.blueprintCapacity,
      phase: this.phase,
      attempts: this.heldAttempts(),
      residentBytes: process.memoryUsage.rss(),
      peakResidentBytes: process.resourceUsage().maxRSS * 1024,
      memoryLimitBytes: instance.memoryLimitBytes,
      usage: store.usage,
    });
    this.writing = true;
    this.lastWrite = Promise.allSettled([write]).then(() => {
      this.writing = false;
    });
    await write;
    this.missed = 0;
  }
}

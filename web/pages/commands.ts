import { deployedName, type Instance } from '../../shared/platform/instance.ts';

/** If the variable is not set, the shell stops with this remedy and sends nothing. */
const TOKEN_VARIABLE = `\${SMELT_TOKEN:?set it to your token first}`;

/** The commands that pages show. Each works as it is pasted, against the sandbox or the deployment that served the page. */
export class Commands {
  readonly #shell: Instance['shell'];
  readonly #origin: string;

  constructor({ shell }: Instance, origin: string) {
    this.#shell = shell;
    this.#origin = origin.replaceAll("'", '%27');
  }

  /** Whether the reader must put a token in `SMELT_TOKEN` first. */
  get needsToken(): boolean {
    return (this.#shell?.token ?? '$SMELT_TOKEN') === '$SMELT_TOKEN';
  }

  /** `words` must need no quoting. */
  smelt(words: string): string {
    if (!this.#shell) return `smelt ${words} --target '${this.#origin}'`;
    return `${this.#shell.command} ${words} ${this.#shell.options}`.trimEnd();
  }

  scale(app: string, instances: number): string {
    return this.#shell ? this.smelt(`scale ${app} -i ${instances}`) : `cf scale ${deployedName(app)} -i ${instances}`;
  }

  curl(path: string, body?: string): string {
    const header = `-H "Authorization: Bearer ${this.needsToken ? TOKEN_VARIABLE : this.#shell?.token}"`;
    return `curl -sS ${header} ${body ? `--data-binary '${body}' ` : ''}'${this.#origin}${path}'`;
  }

  /** The scheduler's reason for a wait. Where it advises starting an app, the command takes the place of that advice. */
  explainWait(reason: string): { reason: string; command?: string } {
    const [, cause, app] = /^(No (mapper|reducer) is .*?\.) Start one/.exec(reason) ?? [];
    return app ? { reason: cause, command: this.scale(app, 1) } : { reason };
  }
}

import { type Command, InvalidArgumentError, Option } from 'commander';

/** A commander parser for a whole number. */
export const wholeNumber =
  (least: number, most = Number.MAX_SAFE_INTEGER) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`It must be a whole number, ${range}.`);
  };

/** A commander parser for an option that may be repeated. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const dataOption = (): Option =>
  new Option('--data <dir>', "the sandbox's data folder (default: ~/.local/share/smelt)").env('SMELT_DATA');

export const targetOption = (): Option =>
  new Option('--target <url>', 'a deployment, whose token is in SMELT_TOKEN').env('SMELT_TARGET');

export const withWhere = (command: Command): Command => command.addOption(targetOption()).addOption(dataOption());

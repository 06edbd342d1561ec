import type { Options } from '../../api/types';

/** The job says something that the wizard could not show, or would change by saving it. */
export class BeyondWizard extends Error {}

export function expected<Value>(value: Value | undefined | null | false): Value {
  if (value === undefined || value === null || value === false) throw new BeyondWizard();
  return value;
}

/** Takes options out one by one, so that what is left can be kept as it is. */
export class OptionReader {
  private readonly left: Map<string, unknown>;

  constructor(options: unknown) {
    expected(typeof options === 'object' && options !== null && !Array.isArray(options));
    this.left = new Map(Object.entries(options as Options).filter(([, value]) => value !== null));
  }

  any(name: string): unknown {
    const value = this.left.get(name);
    this.left.delete(name);
    return value;
  }

  private checked<Value>(name: string, fits: (value: unknown) => boolean): Value | undefined {
    const value = this.any(name);
    expected(value === undefined || fits(value));
    return value as Value | undefined;
  }

  text(name: string) {
    return this.checked<string>(name, isText);
  }

  number(name: string) {
    return this.checked<number>(name, (value) => typeof value === 'number');
  }

  flag(name: string) {
    return this.checked<boolean>(name, (value) => typeof value === 'boolean');
  }

  texts(name: string) {
    return this.checked<string[]>(name, (value) => Array.isArray(value) && value.every(isText));
  }

  blocks(name: string) {
    return this.checked<unknown[]>(name, Array.isArray)?.map((block) => new OptionReader(block));
  }

  /** Choices ignore letter case, as they do in a job file. */
  choice<Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const value = this.text(name)?.toLowerCase();
    return value === undefined ? undefined : expected(choices.find((choice) => choice.toLowerCase() === value));
  }

  /** Takes the option only if it has this value. */
  takeIf(name: string, value: string): boolean {
    return String(this.left.get(name)).toLowerCase() === value.toLowerCase() && this.left.delete(name);
  }

  refuse(...names: string[]) {
    expected(!names.some((name) => this.left.has(name)));
  }

  rest(): Options | undefined {
    return this.left.size > 0 ? Object.fromEntries(this.left) : undefined;
  }
}

const isText = (value: unknown) => typeof value === 'string';

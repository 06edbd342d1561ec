import type { Problem } from './types';

export class ProblemError extends Error {
  constructor(
    readonly problem: Problem,
    readonly status = 0,
  ) {
    super(problem.message);
  }
}

export function plainProblem(code: string, message: string, field: string | null = null): Problem {
  return { code, message, hint: null, field };
}

export function problemOf(error: unknown): Problem {
  return error instanceof ProblemError ? error.problem : plainProblem('internal', String(error));
}

/** Whether the problem lies at this JSON Pointer, or below it. */
export function liesAt(problem: Problem, pointer: string): boolean {
  return problem.field !== null && `${problem.field}/`.startsWith(`${pointer}/`);
}

/** The problem in one line, for the space under a form field. */
export function lineOf(problem: Problem): string {
  return problem.hint ? `${problem.message} (${problem.hint})` : problem.message;
}

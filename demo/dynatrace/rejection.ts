import { ZodError } from "zod";
import { messageOf } from "../../src/core/errors.ts";
import { DqlError } from "./values.ts";

/** A request that Dynatrace would turn down. */
export class Rejection extends Error {
  readonly statusCode: number;
  readonly details: object;

  constructor(statusCode: number, message: string, details: object = {}) {
    super(message);
    this.statusCode = statusCode;
    this.details = details;
  }
}

export function errorBody(error: unknown): { error: { code: number; message: string; details: object } } {
  if (error instanceof DqlError) {
    return {
      error: { code: 400, message: error.type, details: { errorType: error.type, errorMessage: error.message } },
    };
  }
  const { statusCode = error instanceof ZodError ? 400 : 500, details = {} } = error as Partial<Rejection>;
  return { error: { code: statusCode, message: messageOf(error), details } };
}

/** The actor of whatever no person did. */
export const NIGHTDESK = "nightdesk";

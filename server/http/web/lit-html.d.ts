// The server serves this library beside the console's own modules.
export * from "lit-html";

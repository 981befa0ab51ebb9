// The parts of deno_core's built-in modules that the host's JavaScript uses.

declare module "ext:core/mod.js" {
  export const core: {
    /** Rust defines the ops, so each caller states the signatures it relies on. */
    ops: any;
    createLazyLoader<Module = any>(specifier: string): () => Module;
    loadExtScript<Exports = any>(specifier: string): Exports;
    /** The state (0 pending, 1 fulfilled, 2 rejected) and the result. */
    getPromiseDetails(promise: Promise<unknown>): [state: 0 | 1 | 2, result: any];
    refOpPromise(promise: Promise<unknown>): void;
    unrefOpPromise(promise: Promise<unknown>): void;
    createCancelHandle(): number;
    close(rid: number): void;
    tryClose(rid: number): void;
    read(rid: number, buffer: Uint8Array): Promise<number>;
    readAll(rid: number): Promise<Uint8Array<ArrayBuffer>>;
    write(rid: number, bytes: Uint8Array): Promise<number>;
    writeAll(rid: number, bytes: Uint8Array): Promise<void>;
    encode(text: string): Uint8Array<ArrayBuffer>;
    decode(bytes: Uint8Array): string;
    isPromise(value: unknown): value is Promise<unknown>;
    isNativeError(value: unknown): value is Error;
    isProxy(value: unknown): boolean;
    getAsyncContext(): any;
    setAsyncContext(context: unknown): void;
    AsyncVariable: new <Value = any>() => {
      get(): Value | undefined;
      /** Returns the context to restore afterwards. */
      enter(value: Value): unknown;
    };
    setUnhandledPromiseRejectionHandler(
      handler: (promise: Promise<unknown>, reason: unknown) => boolean,
    ): void;
    setReportExceptionCallback(handler: (error: unknown) => void): void;
  };
  export const internals: any;
  export const primordials: any;
}

declare module "ext:core/ops";

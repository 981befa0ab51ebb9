// The parts of the `Deno` global that the host's JavaScript uses.

declare namespace Deno {
  type Path = string | URL;
  type Bytes = Uint8Array<ArrayBuffer>;

  const build: { os: string; arch: string };
  const pid: number;
  const errors: Record<string, new (message?: string) => Error>;
  const env: {
    get(name: string): string | undefined;
    set(name: string, value: string): void;
    toObject(): Record<string, string>;
  };
  function cwd(): string;
  function execPath(): string;
  function inspect(value: unknown, options?: object): string;
  function kill(pid: number, signal?: string | number): void;

  interface FileKind {
    isFile: boolean;
    isDirectory: boolean;
    isSymlink: boolean;
  }
  interface FileInfo extends FileKind {
    size: number;
    mode: number | null;
    mtime: Date | null;
  }
  interface DirEntry extends FileKind {
    name: string;
  }
  interface OpenOptions {
    read?: boolean;
    write?: boolean;
    append?: boolean;
    create?: boolean;
    truncate?: boolean;
    mode?: number;
  }
  enum SeekMode {
    Start,
    Current,
    End,
  }
  interface Channel {
    readonly readable: ReadableStream<Bytes>;
    readonly writable: WritableStream<Uint8Array>;
    read(buffer: Uint8Array): Promise<number | null>;
    write(bytes: Uint8Array): Promise<number>;
    close(): void;
  }
  interface FsFile extends Channel {
    readSync(buffer: Uint8Array): number | null;
    writeSync(bytes: Uint8Array): number;
    seek(offset: number, whence: SeekMode): Promise<number>;
    seekSync(offset: number, whence: SeekMode): number;
  }
  function open(path: Path, options?: OpenOptions): Promise<FsFile>;
  function openSync(path: Path, options?: OpenOptions): FsFile;
  function stat(path: Path): Promise<FileInfo>;
  function statSync(path: Path): FileInfo;
  function lstatSync(path: Path): FileInfo;
  function realPathSync(path: Path): string;
  function readDir(path: Path): AsyncIterable<DirEntry>;
  function readDirSync(path: Path): Iterable<DirEntry>;
  function mkdirSync(path: Path, options?: { recursive?: boolean }): void;
  function readFile(path: Path): Promise<Bytes>;
  function readFileSync(path: Path): Bytes;
  function writeFile(path: Path, bytes: Uint8Array, options?: OpenOptions): Promise<void>;
  function writeFileSync(path: Path, bytes: Uint8Array, options?: OpenOptions): void;

  interface Referenced {
    ref(): void;
    unref(): void;
  }
  interface CommandStatus {
    success: boolean;
    code: number;
    signal: string | null;
  }
  interface ChildProcess extends Referenced {
    readonly pid: number;
    readonly status: Promise<CommandStatus>;
    readonly stdin: WritableStream<Uint8Array>;
    readonly stdout: ReadableStream<Bytes>;
    readonly stderr: ReadableStream<Bytes>;
    kill(signal?: string | number): void;
  }
  class Command {
    constructor(program: Path, options?: object);
    spawn(): ChildProcess;
    outputSync(): CommandStatus & { stdout: Bytes; stderr: Bytes };
  }

  /** A TCP address has a hostname and a port, a Unix one a path. */
  interface Addr {
    transport: string;
    hostname?: string;
    port?: number;
    path?: string;
  }
  interface Conn extends Channel, Referenced {
    readonly localAddr: Addr;
    readonly remoteAddr: Addr;
    closeWrite(): Promise<void>;
    setNoDelay(enabled?: boolean): void;
    setKeepAlive(enabled?: boolean): void;
  }
  interface Listener extends AsyncIterable<Conn>, Referenced {
    readonly addr: Addr;
    close(): void;
  }
  interface ServeHandlerInfo {
    remoteAddr: Addr;
    completed: Promise<void>;
  }
  interface HttpServer extends Referenced {
    readonly addr: Addr;
    readonly finished: Promise<void>;
    shutdown(): Promise<void>;
  }
  function connect(options: object): Promise<Conn>;
  function listen(options: object): Listener;
  function serve(
    options: object,
    handler: (request: Request, info: ServeHandlerInfo) => Response | Promise<Response>,
  ): HttpServer;
  function upgradeWebSocket(
    request: Request,
    options?: { protocol?: string; idleTimeout?: number },
  ): { socket: WebSocket; response: Response };

  /** An opaque address, or `null`. */
  type Pointer = unknown;
  interface Signature {
    parameters: string[];
    result: string;
  }
  function dlopen(
    path: Path,
    symbols: Record<string, Signature>,
  ): { symbols: Record<string, (...args: unknown[]) => unknown>; close(): void };
  const UnsafePointer: {
    create(address: bigint): Pointer;
    of(bytes: Uint8Array): Pointer;
    value(pointer: Pointer): bigint;
  };
  class UnsafePointerView {
    constructor(pointer: Pointer);
    static getCString(pointer: Pointer): string;
    [getter: string]: (...args: number[]) => any;
  }
  class UnsafeFnPointer {
    constructor(pointer: Pointer, signature: Signature);
    call(...args: unknown[]): unknown;
  }
  class UnsafeCallback {
    constructor(signature: Signature, callback: (...args: unknown[]) => unknown);
    readonly pointer: Pointer;
    ref(): void;
    close(): void;
  }
}

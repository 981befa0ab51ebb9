/** File extensions by the media type that Bun gives them. */
const EXTENSIONS = {
  "application/gzip": "gz",
  "application/json;charset=utf-8": "json map",
  "application/pdf": "pdf",
  "application/toml": "toml",
  "application/wasm": "wasm",
  "application/x-sh": "sh",
  "application/x-tar": "tar",
  "application/xml": "xml",
  "application/zip": "zip",
  "audio/mpeg": "mp3",
  "audio/ogg": "ogg",
  "audio/x-wav": "wav",
  "font/ttf": "ttf",
  "font/woff": "woff",
  "font/woff2": "woff2",
  "image/avif": "avif",
  "image/gif": "gif",
  "image/jpeg": "jpeg jpg",
  "image/png": "png",
  "image/svg+xml": "svg",
  "image/webp": "webp",
  "image/x-icon": "ico",
  "image/x-ms-bmp": "bmp",
  "text/css;charset=utf-8": "css",
  "text/csv": "csv",
  "text/html;charset=utf-8": "htm html",
  "text/javascript;charset=utf-8": "cjs js jsx mjs ts tsx",
  "text/markdown": "md",
  "text/plain;charset=utf-8": "log txt",
  "text/yaml": "yaml yml",
  "video/mp4": "mp4",
  "video/webm": "webm",
};

const TYPES = new Map(
  Object.entries(EXTENSIONS).flatMap(([type, names]) => names.split(" ").map((name) => [name, type])),
);

/** @param {string} path */
export function mediaType(path) {
  return TYPES.get(/\.(\w+)$/.exec(path)?.[1].toLowerCase() ?? "") ?? "application/octet-stream";
}

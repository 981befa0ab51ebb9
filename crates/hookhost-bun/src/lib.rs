#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod formats;
mod hash;
mod media_types;
mod text;

use deno_core::Extension;
use hookhost_modules::EmbeddedModules;
use hookhost_modules::embedded::{self, scripts};

/// The modules that plugins can import.
pub const MODULES: EmbeddedModules = &[
    ("bun", "ext:hookhost/bun/index.js"),
    ("bun:ffi", "ext:hookhost/bun/ffi.js"),
    ("bun:sqlite", "ext:hookhost/bun/sqlite.js"),
];

deno_core::extension!(
    hookhost_bun,
    ops = [
        formats::op_bun_jsonc_to_json,
        formats::op_bun_parse_toml,
        formats::op_bun_parse_yaml,
        formats::op_bun_stringify_toml,
        hash::op_bun_hash,
        media_types::op_bun_media_type,
        text::op_bun_semver_order,
        text::op_bun_semver_satisfies,
        text::op_bun_string_width,
        text::op_intl_segment_lengths,
    ],
);

/// The `Bun` global and `Intl`. The host must then fill in `host` of `js/bun/main.js`.
pub fn extension() -> Extension {
    embedded::attach(
        hookhost_bun::init(),
        scripts!["bun/main.js", "bun/version.js", "intl/install.js"],
        scripts![
            "bun/bytes.js",
            "bun/compress.js",
            "bun/crypto.js",
            "bun/equals.js",
            "bun/errors.js",
            "bun/ffi-types.js",
            "bun/ffi.js",
            "bun/file.js",
            "bun/formats.js",
            "bun/glob-syntax.js",
            "bun/glob.js",
            "bun/global.js",
            "bun/hash.js",
            "bun/index.js",
            "bun/inspect.js",
            "bun/listener.js",
            "bun/missing.js",
            "bun/process.js",
            "bun/routes.js",
            "bun/runtime.js",
            "bun/serve.js",
            "bun/shell.js",
            "bun/sink.js",
            "bun/socket.js",
            "bun/spawn.js",
            "bun/sqlite-error.js",
            "bun/sqlite-parameters.js",
            "bun/sqlite-statement.js",
            "bun/sqlite.js",
            "bun/stdio.js",
            "bun/streams.js",
            "bun/text.js",
            "bun/websocket.js",
            "bun/which.js",
            "intl/date.js",
            "intl/formatter.js",
            "intl/number.js",
            "intl/text.js",
        ],
    )
}

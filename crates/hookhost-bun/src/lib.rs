//! Bun's APIs: the `Bun` global and the modules `bun`, `bun:ffi` and `bun:sqlite`.
//!
//! They are JavaScript over Deno's APIs, in `js/bun`. The ops here do what Deno has no call for.
//! `js/intl` adds the part of `Intl` that plugins use and QuickJS lacks.

mod formats;
mod hash;
mod text;

use deno_core::Extension;

pub(crate) use self::formats::Data;
use crate::embedded::{self, scripts};

deno_core::extension!(
    hookhost_bun,
    ops = [
        formats::op_bun_jsonc_to_json,
        formats::op_bun_parse_toml,
        formats::op_bun_parse_yaml,
        formats::op_bun_stringify_toml,
        hash::op_bun_hash,
        text::op_bun_semver_order,
        text::op_bun_semver_satisfies,
        text::op_bun_string_width,
        text::op_intl_segment_lengths,
    ],
);

pub(crate) fn extension() -> Extension {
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
            "bun/mime.js",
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

//! Leaves image decoding out of the engine.

#![forbid(unsafe_code)]

deno_core::extension!(deno_image);

//! Leaves image decoding out of the engine.

deno_core::extension!(deno_image);

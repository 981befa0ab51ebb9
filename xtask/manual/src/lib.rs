//! The manual's Rust examples, as doc tests. A published crate could not include these pages, since
//! they are not among its files.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/context.md")]
struct Context;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Embedding;

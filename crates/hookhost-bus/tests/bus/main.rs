//! The bus with Rust plugins. Script handlers are tested with the real engine, in `hookhost`.

mod quoted_names;

//! Leaves Deno KV out of the engine. It takes the options that `deno_runtime` passes, and drops them.

#![forbid(unsafe_code)]

use std::any::Any;

deno_core::extension!(
    deno_kv,
    options = { handler: Box<dyn Any>, config: KvConfig },
    state = |_, options| drop((options.handler, options.config)),
);

/// The limits of a database, and their builder.
pub struct KvConfig;

impl KvConfig {
    /// Has nothing to set.
    pub fn builder() -> Self {
        Self
    }

    /// Has nothing to build.
    pub fn build(self) -> Self {
        self
    }
}

/// Databases in files.
pub mod sqlite {
    use std::path::PathBuf;

    /// Opens none.
    pub struct SqliteDbHandler;

    impl SqliteDbHandler {
        /// Ignores the folder and the seed.
        pub fn new(_: Option<PathBuf>, _: Option<u64>) -> Self {
            Self
        }
    }
}

/// Databases on servers.
pub mod remote {
    use std::sync::Arc;

    use deno_tls::{Proxy, RootCertStoreProvider, TlsKeys};

    /// How a server would be reached. No field is read.
    pub struct HttpOptions {
        pub user_agent: String,
        pub root_cert_store_provider: Option<Arc<dyn RootCertStoreProvider>>,
        pub unsafely_ignore_certificate_errors: Option<Vec<String>>,
        pub client_cert_chain_and_key: TlsKeys,
        pub proxy: Option<Proxy>,
    }
}

/// Databases of either kind.
pub mod dynamic {
    use std::path::PathBuf;

    use crate::remote::HttpOptions;

    /// Opens none.
    pub struct MultiBackendDbHandler;

    impl MultiBackendDbHandler {
        /// Ignores the folder, the seed and the options.
        pub fn remote_or_sqlite(_: Option<PathBuf>, _: Option<u64>, _: HttpOptions) -> Self {
            Self
        }
    }
}

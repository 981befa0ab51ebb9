//! Starts Deno's runtime from its snapshot, with the rights and APIs that plugins expect.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use deno_core::url::Url;
use deno_core::{Extension, op2, v8};
use deno_error::JsErrorBox;
use deno_runtime::deno_permissions::PermissionsContainer;
use deno_runtime::deno_tls::{self, RootCertStoreProvider, rustls};
use deno_runtime::permissions::RuntimePermissionDescriptorParser;
use deno_runtime::worker::{MainWorker, WorkerOptions, WorkerServiceOptions};
use deno_runtime::{BootstrapOptions, FeatureChecker, UNSTABLE_FEATURES};
use sys_traits::impls::RealSys;

use crate::modules::{self, ModuleError, Modules};

/// Unstable features whose JavaScript is wanted. Without `unsafe-proto`, `__proto__` is missing.
const EXPOSED_FEATURES: [&str; 3] = ["ffi", "net", "unsafe-proto"];

/// What one engine is made from.
pub(crate) struct WorkerConfig {
    pub(crate) modules: Rc<Modules>,
    /// Started in order, after the module system's own extension.
    pub(crate) extensions: Vec<Extension>,
    /// The heap limit in bytes.
    pub(crate) max_heap: usize,
    /// The project's directory, an absolute path.
    pub(crate) directory: PathBuf,
    pub(crate) stdio: deno_runtime::deno_io::Stdio,
}

/// Creates an engine. Must be called inside a current-thread Tokio runtime.
pub(crate) fn bootstrap(config: WorkerConfig) -> Result<MainWorker, ModuleError> {
    let WorkerConfig {
        modules,
        extensions,
        max_heap,
        directory,
        stdio,
    } = config;
    let main_module = Url::from_directory_path(&directory)
        .map_err(|()| ModuleError::NotAbsolute { path: directory })?;

    // Fails only if the embedder has chosen a provider, which then serves us too.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();

    let descriptors = Arc::new(RuntimePermissionDescriptorParser::new(RealSys));
    let services = WorkerServiceOptions {
        blob_store: Arc::new(deno_runtime::deno_web::BlobStore::default()),
        broadcast_channel: Default::default(),
        bundle_provider: None,
        compiled_wasm_module_store: None,
        deno_rt_native_addon_loader: None,
        feature_checker: Arc::new(allow_all_features()),
        fetch_dns_resolver: Default::default(),
        fs: Arc::new(deno_runtime::deno_fs::RealFs),
        module_loader: modules.clone(),
        node_services: Some(modules.node_services()),
        npm_process_state_provider: None,
        permissions: PermissionsContainer::allow_all(descriptors),
        root_cert_store_provider: Some(Arc::new(TrustedRoots)),
        shared_array_buffer_store: Some(Default::default()),
        v8_code_cache: None,
    };
    let own_extensions = [
        modules::extension(modules.clone()),
        hookhost_no_workers::init(),
    ];
    let options = WorkerOptions {
        bootstrap: BootstrapOptions {
            has_node_modules_dir: true,
            // A served request's signal fires only if the client leaves, as in Bun.
            no_legacy_abort: true,
            unstable_features: UNSTABLE_FEATURES
                .iter()
                .filter(|feature| EXPOSED_FEATURES.contains(&feature.name))
                .map(|feature| feature.id)
                .collect(),
            user_agent: concat!("hookhost/", env!("CARGO_PKG_VERSION")).to_owned(),
            ..Default::default()
        },
        create_params: Some(v8::CreateParams::default().heap_limits(0, max_heap)),
        enable_raw_imports: true,
        extensions: own_extensions.into_iter().chain(extensions).collect(),
        residual_lazy_esm_sources: &modules::DENO_MODULES,
        residual_lazy_js_sources: &modules::DENO_SCRIPTS,
        startup_snapshot: deno_snapshots::CLI_SNAPSHOT,
        stdio,
        ..Default::default()
    };
    Ok(modules.cache().with_bytecode_folder(|| {
        MainWorker::bootstrap_from_options(&main_module, services, options)
    }))
}

/// Deno exits the process when a script reaches a feature that is not enabled.
fn allow_all_features() -> FeatureChecker {
    let mut checker = FeatureChecker::default();
    for feature in UNSTABLE_FEATURES {
        checker.enable_feature(feature.name);
    }
    checker
}

/// Mozilla's roots and the system's (or those of `SSL_CERT_FILE`), read on the first connection.
struct TrustedRoots;

impl RootCertStoreProvider for TrustedRoots {
    fn get_or_try_init(&self) -> Result<&rustls::RootCertStore, JsErrorBox> {
        static ROOTS: LazyLock<rustls::RootCertStore> = LazyLock::new(|| {
            let mut roots = deno_tls::create_default_root_cert_store();
            match deno_tls::deno_native_certs::load_native_certs() {
                Ok(system) => {
                    roots.add_parsable_certificates(system.into_iter().map(|cert| cert.0.into()));
                }
                Err(error) => tracing::warn!("cannot read the system's certificates: {error}"),
            }
            roots
        });
        Ok(&ROOTS)
    }
}

// A worker would be a second engine, outside every deadline and limit.
deno_core::extension!(
    hookhost_no_workers,
    middleware = |op| match op.name {
        "op_create_worker" => op.with_implementation_from(&op_refuse_worker()),
        _ => op,
    },
);

#[op2(fast)]
fn op_refuse_worker() -> Result<(), JsErrorBox> {
    Err(JsErrorBox::generic(
        "Worker threads are not available to plugins; start a child process instead",
    ))
}

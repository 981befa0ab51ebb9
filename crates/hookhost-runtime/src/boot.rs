//! Starts an engine: Deno's runtime from its snapshot, with the rights and APIs that plugins expect.

use std::panic::{AssertUnwindSafe, catch_unwind};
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
use hookhost_backend::{Worker, bytecode_folder, panic_message, prefer_huge_pages};
use hookhost_bus::BoxError;
use hookhost_modules::{DENO_SOURCES, Modules};
use sys_traits::impls::RealSys;

use crate::config::Config;
use crate::containment;
use crate::control::Control;
use crate::vm::{self, Vm};
use crate::watchdog::Replace;

/// Unstable features whose JavaScript is wanted. Without `unsafe-proto`, `__proto__` is missing.
const EXPOSED_FEATURES: [&str; 3] = ["ffi", "net", "unsafe-proto"];

/// Must be called inside a current-thread Tokio runtime.
pub(crate) fn start(control: &Arc<Control>, replace_thread: Replace) -> Result<Vm, String> {
    let started = catch_unwind(AssertUnwindSafe(|| try_start(control, replace_thread)));
    let started = started.unwrap_or_else(|panic| Err(panic_message(&*panic).into()));
    started.map_err(|error| format!("the JavaScript engine did not start: {error}"))
}

fn try_start(control: &Arc<Control>, replace_thread: Replace) -> Result<Vm, BoxError> {
    let max_heap = control.limits().max_heap;
    // Running out of memory this early aborts the process.
    if max_heap < 16 << 20 {
        return Err("it needs a heap limit of at least 16 MiB".into());
    }
    bytecode_folder::keep_private()?;
    prefer_huge_pages();
    let modules = Rc::new(control.new_modules());
    let deno = start_deno(&control.config, &modules, max_heap)?;
    let mut worker = Worker::new(deno, max_heap, vm::interrupts::INSTANCE_KEY)?;
    containment::send_output_to_log(&mut worker)?;
    Vm::new(worker, modules, control, replace_thread)
}

/// In the order in which they start.
fn extensions(config: &Config, modules: &Rc<Modules>) -> Result<Vec<Extension>, BoxError> {
    let mut extensions = vec![
        hookhost_modules::extension(modules.clone(), vm::interrupts::running_entry),
        hookhost_no_workers::init(),
        vm::extension(),
        containment::extension(config.variables.clone()),
    ];
    extensions.extend((config.extensions)());
    extensions.push(hookhost_backend::extension()?);
    Ok(extensions)
}

fn start_deno(
    config: &Config,
    modules: &Rc<Modules>,
    max_heap: usize,
) -> Result<MainWorker, BoxError> {
    let main_module = Url::from_directory_path(&config.directory)
        .map_err(|()| format!("{} is not an absolute path", config.directory.display()))?;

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
        extensions: extensions(config, modules)?,
        residual_lazy_esm_sources: &DENO_SOURCES.modules,
        residual_lazy_js_sources: &DENO_SOURCES.scripts,
        startup_snapshot: deno_snapshots::CLI_SNAPSHOT,
        stdio: containment::null_stdio()?,
        ..Default::default()
    };
    Ok(MainWorker::bootstrap_from_options(
        &main_module,
        services,
        options,
    ))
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

//! Keeps plugins from changing what belongs to the host's process: its life, directory, signals,
//! environment and standard streams.
//!
//! The work is done on Deno's ops, below every API that reaches them. An op is refused, replaced
//! in Rust, or [diverted](divert) to `js/containment/`. None of it runs until a plugin asks.

mod blocking;
mod children;
mod divert;
mod env;
mod output;
mod spawn;

use std::cell::RefCell;

use deno_core::{Extension, OpDecl, op2};
use deno_error::JsErrorBox;
use hookhost_context::Variables;
use hookhost_modules::embedded::{self, scripts};

pub(crate) use self::output::{null_stdio, send_output_to_log};

deno_core::extension!(
    hookhost_containment,
    ops = [
        blocking::op_hookhost_wait_for_child,
        children::op_hookhost_end_children,
        children::op_hookhost_expect_child,
        children::op_hookhost_own_child,
        children::op_hookhost_signals_host,
        divert::op_hookhost_divert_to,
        output::op_hookhost_open_log_pipe,
        spawn::op_hookhost_start_child,
    ],
    options = { variables: Variables },
    state = |state, options| state.put(options.variables),
);

pub(crate) fn extension(variables: Variables) -> Extension {
    let mut extension = embedded::attach(
        hookhost_containment::init(env::start_from(variables)),
        scripts!["containment/main.js"],
        scripts![
            "containment/adopt.js",
            "containment/children.js",
            "containment/deno-servers.js",
            "containment/diverted.js",
            "containment/servers.js",
        ],
    );
    extension.ops.to_mut().extend(divert::placeholders());
    let originals = RefCell::default();
    extension.middleware_fn = Some(Box::new(move |op| match replacement(op.name) {
        Some(replacement) => op.with_implementation_from(&replacement),
        None => divert::apply(op, &mut originals.borrow_mut()),
    }));
    extension
}

fn replacement(op: &str) -> Option<OpDecl> {
    Some(match op {
        // `process.exit` reads the code before it tells every plugin's `exit` listeners.
        "op_exit" | "op_get_exit_code" | "op_process_abort" => op_refuse_exit(),
        "op_fs_chdir" => op_refuse_chdir(),
        "op_node_process_setegid"
        | "op_node_process_seteuid"
        | "op_node_process_setgid"
        | "op_node_process_setuid" => op_refuse_identity(),
        "op_read_line_prompt" | "op_set_raw" | "op_tty_check_fd_permission" => op_refuse_terminal(),
        "op_run" => op_refuse_run(),
        "op_node_process_set_title" | "op_signal_bind" => op_ignore(),
        "op_delete_env" => env::op_hookhost_delete_env(),
        "op_env" => env::op_hookhost_env(),
        "op_get_env" | "op_get_env_no_permission_check" => env::op_hookhost_get_env(),
        "op_homedir" => env::op_hookhost_homedir(),
        "op_set_env" => env::op_hookhost_set_env(),
        _ => return None,
    })
}

macro_rules! refusals {
    ($($op:ident => $message:literal,)*) => {$(
        #[op2(fast)]
        fn $op() -> Result<(), JsErrorBox> {
            // A plain `Error` would pass for one that a guard throws on purpose.
            Err(JsErrorBox::type_error($message))
        }
    )*};
}

refusals! {
    op_refuse_exit => "process.exit was called, but a plugin cannot exit the host",
    op_refuse_chdir => "a plugin cannot change the host's directory; pass `cwd` or an absolute path",
    op_refuse_identity => "a plugin cannot change the host's user or group",
    op_refuse_terminal => "a plugin cannot take over the host's terminal",
    op_refuse_run => "Deno.run is not available to plugins; use Deno.Command",
}

/// As the answer to binding a signal, zero leaves Deno with nothing to wait on.
#[op2(fast)]
fn op_ignore() -> u32 {
    0
}

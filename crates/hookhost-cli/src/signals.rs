//! Ctrl-C and SIGTERM: the first asks for a shutdown, the second ends the process.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;
use signal_hook::iterator::Signals;
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;

/// Lets a shutdown that ends at its own deadline finish first.
const GRACE: Duration = Duration::from_secs(1);

static INTERRUPT: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

/// Starts listening. This has a thread of its own, so it works while the main one is blocked.
pub(crate) fn listen(shutdown_timeout: Duration) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // These run in order, so the exit is armed only for the next signal.
        flag::register_conditional_shutdown(signal, Exit::Interrupted as i32, signalled.clone())?;
        flag::register(signal, signalled.clone())?;
    }
    // A write past `ulimit -f`, such as the log's, then fails instead of ending the process.
    flag::register(SIGXFSZ, Arc::default())?;
    let wait = move || {
        signals.forever().next();
        INTERRUPT.cancel();
        thread::sleep(shutdown_timeout.saturating_add(GRACE));
        Exit::Interrupted.now()
    };
    thread::Builder::new().name("signals".into()).spawn(wait)?;
    Ok(())
}

pub(crate) fn received() -> bool {
    INTERRUPT.is_cancelled()
}

/// Runs `work`, and drops it with an error if a signal comes first.
pub(crate) async fn interruptible<T>(work: impl Future<Output = T>) -> miette::Result<T> {
    let finished = INTERRUPT.run_until_cancelled(work).await;
    finished.ok_or_else(|| miette::miette!("interrupted"))
}

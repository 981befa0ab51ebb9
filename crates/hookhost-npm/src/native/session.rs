//! The thread on which Deno's futures, which are not `Send`, run.

use std::rc::Rc;

use tokio::sync::{mpsc, oneshot};
use tokio::task::LocalSet;

use super::arrange::{Arrangement, arrange};
use super::fetch::Fetcher;
use super::{layout, resolve, supply};
use crate::error::Error;
use crate::installer::{Job, Settings};
use crate::tree::Tree;

/// What is done with a job's tree.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    Install,
    Pin,
}

type Request = (Job, Goal, oneshot::Sender<Result<Tree, Error>>);

/// Dropping it ends the thread and whatever is still in flight.
#[derive(Debug)]
pub(super) struct Session {
    pub(super) settings: Settings,
    requests: mpsc::UnboundedSender<Request>,
}

impl Session {
    pub(super) fn start(settings: Settings) -> Result<Self, Error> {
        let (requests, inbox) = mpsc::unbounded_channel();
        std::thread::Builder::new()
            .name("hookhost-npm".to_owned())
            // Peers are resolved by recursion over the dependency graph.
            .stack_size(32 << 20)
            .spawn(move || {
                match tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()
                {
                    Ok(runtime) => LocalSet::new().block_on(&runtime, serve(inbox)),
                    Err(error) => tracing::error!(%error, "cannot start the installer"),
                }
            })
            .map_err(|error| Error::failed(&error))?;
        Ok(Self { settings, requests })
    }

    pub(super) async fn run(&self, job: Job, goal: Goal) -> Result<Tree, Error> {
        let stopped = Error::Failed(format!(
            "the installer stopped while installing {}",
            job.subject
        ));
        let (reply, outcome) = oneshot::channel();
        // If the thread is gone, the request is dropped and `outcome` says so.
        let _ = self.requests.send((job, goal, reply));
        outcome.await.unwrap_or(Err(stopped))
    }
}

async fn serve(mut inbox: mpsc::UnboundedReceiver<Request>) {
    let mut shared = None;
    while let Some((job, goal, mut reply)) = inbox.recv().await {
        let fetcher = match shared
            .clone()
            .map_or_else(|| Fetcher::new(&job.settings).map(Rc::new), Ok)
        {
            Ok(fetcher) => Rc::clone(shared.insert(fetcher)),
            Err(error) => {
                let _ = reply.send(Err(error));
                continue;
            }
        };
        tokio::task::spawn_local(async move {
            tokio::select! {
                () = reply.closed() => {}
                outcome = work(&fetcher, &job, goal) => {
                    fetcher.forget_failures();
                    let _ = reply.send(outcome);
                }
            }
        });
    }
}

async fn work(fetcher: &Fetcher, job: &Job, goal: Goal) -> Result<Tree, Error> {
    let arrangement = match job.guide.is_exact {
        true => Arrangement {
            tree: Tree::clone(&job.guide.tree),
            ..Arrangement::default()
        },
        false => arrange(resolve::resolve(fetcher, job).await?, &job.guide.tree)?,
    };
    match goal {
        Goal::Install => {
            (layout::write(fetcher, job, &arrangement).await).map(|()| arrangement.tree)
        }
        Goal::Pin => supply::with_checksums(fetcher, arrangement).await,
    }
}

//! What stands in for the installer when the `npm` feature is off.

use std::path::PathBuf;

use hookhost_discovery::{Plan, Source};

use crate::{Builder, Installation};

const OFF: &str = "hookhost was built without its `npm` feature";

#[derive(Clone, Default)]
pub(crate) struct PackageOptions {
    pub(crate) offline: bool,
}

pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) directory: PathBuf,
    pub(crate) root: PathBuf,
}

pub(crate) struct Packages;

impl Packages {
    pub(crate) fn new(_: &Builder, _: &Plan) -> Self {
        Self
    }

    pub(crate) fn installed(&self, _: &str) -> Option<Package> {
        None
    }

    pub(crate) async fn fetch(&self, _: &str) -> Result<Package, String> {
        Err(OFF.into())
    }

    pub(crate) async fn install(&self, plan: &Plan) -> Vec<Installation> {
        let packages = plan
            .plugins
            .iter()
            .filter(|plugin| matches!(plugin.source, Source::Package(_)));
        packages
            .map(|plugin| refusal(plugin.source.to_string()))
            .collect()
    }

    pub(crate) async fn repair(&self, plan: &Plan) -> Vec<Installation> {
        self.install(plan).await
    }

    pub(crate) async fn update(&self, spec: &str) -> Installation {
        refusal(Source::Package(spec.to_owned()).to_string())
    }
}

fn refusal(subject: String) -> Installation {
    Installation {
        subject,
        changed: false,
        previous: None,
        version: None,
        error: Some(OFF.into()),
    }
}

//! What Deno's Node APIs ask of an embedder. They serve the corners of `node:module`, such as
//! `findPackageJSON`; `require` itself is ours (`js/modules/require.js`).

use std::borrow::Cow;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use deno_core::FastString;
use deno_core::url::Url;
use deno_error::JsErrorBox;
use deno_resolver::npm::{
    ByonmNpmResolverCreateOptions, CreateInNpmPkgCheckerOptions, DenoInNpmPackageChecker,
    NpmResolver, NpmResolverCreateOptions,
};
use deno_runtime::deno_node::{NodeExtInitServices, NodeRequireLoader, NodeResolver};
use deno_runtime::deno_permissions::PermissionsContainer;
use node_resolver::cache::NodeResolutionSys;
use node_resolver::errors::PackageJsonLoadError;
use node_resolver::{DenoIsBuiltInNodeModuleChecker, PackageJsonResolver};
use sys_traits::impls::RealSys;

use crate::Modules;
use crate::id::ModuleId;

impl Modules {
    /// What Deno's Node extension is started with.
    pub fn node_services(
        self: &Rc<Self>,
    ) -> NodeExtInitServices<DenoInNpmPackageChecker, NpmResolver<RealSys>, RealSys> {
        let manifests = Arc::new(PackageJsonResolver::new(RealSys, None));
        let sys = NodeResolutionSys::new(RealSys, None);
        let packages = NpmResolverCreateOptions::Byonm(ByonmNpmResolverCreateOptions {
            root_node_modules_dir: None,
            search_stop_dir: None,
            sys: sys.clone(),
            pkg_json_resolver: manifests.clone(),
        });
        let resolver = NodeResolver::new(
            DenoInNpmPackageChecker::new(CreateInNpmPkgCheckerOptions::Byonm),
            DenoIsBuiltInNodeModuleChecker,
            NpmResolver::<RealSys>::new::<RealSys>(packages),
            manifests.clone(),
            sys,
            Default::default(),
        );
        NodeExtInitServices {
            node_require_loader: self.clone(),
            node_resolver: Arc::new(resolver),
            pkg_json_resolver: manifests,
            sys: RealSys,
        }
    }
}

impl NodeRequireLoader for Modules {
    fn ensure_read_permission<'a>(
        &self,
        _: &mut PermissionsContainer,
        path: Cow<'a, Path>,
    ) -> Result<Cow<'a, Path>, JsErrorBox> {
        Ok(path)
    }

    fn load_text_file_lossy(&self, path: &Path) -> Result<FastString, JsErrorBox> {
        let content = self.read(&self.current(path.to_owned()))?;
        Ok(content.text().into_owned().into())
    }

    fn is_maybe_cjs(&self, url: &Url) -> Result<bool, PackageJsonLoadError> {
        let file = ModuleId::parse(url.as_str()).map(|id| self.current(id.path));
        let analysis = file.and_then(|file| self.analysis(&file).ok());
        Ok(analysis.is_none_or(|analysis| !analysis.is_module))
    }

    fn is_maybe_cjs_from_require(&self, url: &Url) -> Result<bool, PackageJsonLoadError> {
        self.is_maybe_cjs(url)
    }
}

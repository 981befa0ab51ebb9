//! The `auth` and `provider` hooks: signing in to a model provider, and calling it.
//!
//! Credentials, providers and models are JSON in the shapes of OpenCode's SDK. A call that may wait
//! for the user or the network has no deadline; drop its future to give up.

mod fetch;
mod methods;
mod remote;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use hookhost_bus::Object;
use hookhost_bus::script::Failure;
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::fetch::{Body, Fetch};
pub use self::methods::{Choice, Method, MethodKind, Prompt, PromptKind};
use self::remote::Remote;
pub(crate) use self::remote::{Counterpart, extension};
use crate::instance::Served;

/// The user's answers to a method's prompts, by key.
pub type Inputs = BTreeMap<String, String>;

/// A plugin threw, timed out or gave an answer of the wrong shape.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{plugin}: {failure}")]
#[non_exhaustive]
pub struct Error {
    /// The plugin's id.
    pub plugin: Arc<str>,
    /// What went wrong.
    pub failure: Failure,
}

/// Where a `loader` gets the stored credential. It asks again for each request, so a source that
/// reads the agent's store lets it see tokens that it refreshed through `client.auth.set`.
#[async_trait]
pub trait Credentials: Send + Sync + 'static {
    /// The credential as it is stored now, such as `{"type": "api", "key": "…"}`.
    async fn current(&self) -> Value;
}

/// A credential that never changes.
#[async_trait]
impl Credentials for Value {
    async fn current(&self) -> Value {
        self.clone()
    }
}

/// An `auth` hook as `js/auth/auth.js` describes it.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct AuthSummary {
    provider: String,
    methods: Vec<Method>,
}

/// One plugin's `auth` hook. It keeps that version of the plugin loaded.
#[derive(Clone)]
pub struct Auth {
    pub(crate) plugin: Served,
    pub(crate) index: usize,
    pub(crate) summary: AuthSummary,
}

/// What starting a [`Method`] led to.
#[derive(Debug)]
#[non_exhaustive]
pub enum Authorization {
    /// The user must open a page.
    Browser(BrowserFlow),
    /// The method is done.
    Finished(SignIn),
    /// The method leaves it to the agent to ask for an API key and store it.
    AskForKey,
}

/// How a sign-in ended.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum SignIn {
    /// It worked.
    #[non_exhaustive]
    Succeeded {
        /// The provider to store the credential under.
        provider: String,
        /// `{"type": "oauth", "refresh", "access", "expires", …}` or `{"type": "api", "key", …}`.
        credential: Value,
    },
    /// The plugin said that it failed.
    Failed,
}

/// A sign-in that waits for the user.
#[non_exhaustive]
pub struct BrowserFlow {
    /// The page to open.
    pub url: String,
    /// What to tell the user.
    pub instructions: String,
    /// Whether the page shows a code that the user must paste back.
    pub needs_code: bool,
    provider: String,
    remote: Remote,
}

/// What a `loader` wants for requests to its provider.
#[non_exhaustive]
pub struct ProviderSetup {
    /// Options for the provider's client, such as `apiKey` and `baseURL`.
    pub options: Object,
    /// The provider as the loader left it. Loaders change its models' costs, for example.
    pub provider: Value,
    /// The function through which every request must go, if it gave one.
    pub fetch: Option<Fetch>,
}

impl Auth {
    /// The id of the plugin.
    pub fn plugin(&self) -> &str {
        self.plugin.id()
    }

    /// The provider that it signs in to.
    pub fn provider(&self) -> &str {
        &self.summary.provider
    }

    /// The ways to sign in. The other functions take an index into this list.
    pub fn methods(&self) -> &[Method] {
        &self.summary.methods
    }

    /// The first prompt of a method that has no answer in `inputs` yet, and that applies given those.
    ///
    /// # Errors
    /// If there is no such method, or a prompt's condition throws.
    pub async fn next_prompt(
        &self,
        method: usize,
        inputs: &Inputs,
    ) -> Result<Option<&Prompt>, Error> {
        let argument = json!({ "hook": self.index, "method": method, "inputs": inputs });
        let index: Option<usize> = self
            .plugin
            .ask("nextPrompt", argument, self.plugin.hook_timeout())
            .await?;
        Ok(index.and_then(|index| self.methods().get(method)?.prompts.get(index)))
    }

    /// What is wrong with `value` as the answer to the prompt `key`, if anything.
    ///
    /// # Errors
    /// If there is no such method, or its validator throws.
    pub async fn validate(
        &self,
        method: usize,
        key: &str,
        value: &str,
    ) -> Result<Option<String>, Error> {
        let argument = json!({ "hook": self.index, "method": method, "key": key, "value": value });
        self.plugin
            .ask("validate", argument, self.plugin.hook_timeout())
            .await
    }

    /// Starts a method.
    ///
    /// # Errors
    /// If there is no such method, or it throws.
    pub async fn authorize(&self, method: usize, inputs: &Inputs) -> Result<Authorization, Error> {
        let remote = Remote::new(&self.plugin, None);
        let argument = json!({ "hook": self.index, "method": method, "inputs": inputs });
        let started: Value = remote.ask("authorize", argument, None).await?;
        let text = |key: &str| started[key].as_str().unwrap_or_default().to_owned();
        Ok(if started.is_null() {
            Authorization::AskForKey
        } else if started["url"].is_string() {
            Authorization::Browser(BrowserFlow {
                url: text("url"),
                instructions: text("instructions"),
                needs_code: started["method"] == "code",
                provider: self.provider().to_owned(),
                remote,
            })
        } else {
            Authorization::Finished(SignIn::from_json(started, self.provider()))
        })
    }

    /// Runs the `loader`, under the load deadline. Call this only when a credential is stored.
    /// `None` means that the hook has no loader.
    ///
    /// # Errors
    /// If the loader throws or runs out of time.
    pub async fn load(
        &self,
        credentials: impl Credentials,
        provider: Value,
    ) -> Result<Option<ProviderSetup>, Error> {
        #[derive(Deserialize)]
        struct Loaded {
            options: Object,
            provider: Value,
            fetches: bool,
        }
        let remote = Remote::new(&self.plugin, Some(Arc::new(credentials)));
        let argument = json!({ "hook": self.index, "provider": provider });
        let loaded: Option<Loaded> = remote
            .ask("loader", argument, self.plugin.load_timeout())
            .await?;
        Ok(loaded.map(
            |Loaded {
                 options,
                 provider,
                 fetches,
             }| ProviderSetup {
                options,
                provider,
                fetch: fetches.then(|| Fetch(Arc::new(remote))),
            },
        ))
    }
}

impl BrowserFlow {
    /// Waits for the sign-in to end. Pass the pasted code if it [needs one](Self::needs_code).
    ///
    /// # Errors
    /// If the plugin's callback throws.
    pub async fn finish(&self, code: Option<&str>) -> Result<SignIn, Error> {
        let result = self
            .remote
            .ask("callback", json!({ "code": code }), None)
            .await?;
        Ok(SignIn::from_json(result, &self.provider))
    }
}

impl SignIn {
    fn from_json(result: Value, provider: &str) -> Self {
        let Value::Object(mut credential) = result else {
            return Self::Failed;
        };
        if credential.get("type").is_none_or(|kind| kind != "success") {
            return Self::Failed;
        }
        let named = credential.shift_remove("provider");
        let provider = named
            .as_ref()
            .and_then(Value::as_str)
            .unwrap_or(provider)
            .to_owned();
        let kind = if credential.contains_key("refresh") {
            "oauth"
        } else {
            "api"
        };
        credential.insert("type".into(), kind.into());
        Self::Succeeded {
            provider,
            credential: credential.into(),
        }
    }
}

/// One plugin's `provider` hook. It keeps that version of the plugin loaded.
#[derive(Clone)]
pub struct Provider {
    pub(crate) plugin: Served,
    pub(crate) index: usize,
    pub(crate) id: String,
}

impl Provider {
    /// The id of the plugin.
    pub fn plugin(&self) -> &str {
        self.plugin.id()
    }

    /// The provider that it is about.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The provider's models by id, under the load deadline. `None` means that the hook has no
    /// `models` function.
    ///
    /// # Errors
    /// If that function throws or runs out of time.
    pub async fn models(
        &self,
        provider: Value,
        credential: Option<Value>,
    ) -> Result<Option<Object>, Error> {
        let argument = json!({ "hook": self.index, "provider": provider, "auth": credential });
        self.plugin
            .ask("models", argument, self.plugin.load_timeout())
            .await
    }
}

/// These hold secrets or engine state, so they show only what identifies them.
macro_rules! debug_as {
    ($($name:ident { $($($field:ident).+),* })*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name))$(.field(&self.$($field).+))*.finish_non_exhaustive()
            }
        }
    )*};
}

debug_as! {
    Auth { summary.provider }
    Provider { id }
    BrowserFlow { provider }
    ProviderSetup {}
    Fetch {}
    Body {}
}

impl fmt::Debug for SignIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Succeeded { provider, .. } => f
                .debug_tuple("Succeeded")
                .field(provider)
                .finish_non_exhaustive(),
            Self::Failed => f.write_str("Failed"),
        }
    }
}

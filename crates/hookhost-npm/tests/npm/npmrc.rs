//! Registries, credentials, proxies and certificates.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;

use crate::registry::{Fault, Registry, tarball};
use crate::world::{World, assert_says, imported, manifest, spec};

fn address(registry: &Registry) -> &str {
    registry.url().split_once(':').unwrap().1
}

fn saw_credentials(registry: &Registry) -> bool {
    assert!(!registry.requests().is_empty());
    registry
        .requests()
        .iter()
        .any(|request| request.authorization.is_some())
}

#[tokio::test]
async fn a_scope_has_its_own_registry_and_token() {
    let world = World::new();
    let private = Registry::start();
    private.require("Bearer 12345");
    private.publish(
        manifest(
            "@corp/p@1.0.0",
            json!({ "dependencies": { "public": "1" } }),
        ),
        &[],
    );
    world.publish("public@1.0.0", json!({}));
    let (url, address) = (private.url().trim_end_matches('/'), address(&private));
    world.write("project/.npmrc", format!("\u{feff}@corp:registry = \"{url}\"\r\n\r\n; a note\r\n{address}:_authToken=${{TOKEN}} # mine\r\n"));

    let store = world.store().env([("TOKEN", "12345")]);
    let installed = store.install(&spec("@corp/p")).await.unwrap();
    assert_eq!(imported(&installed.directory, &["public"]), "public@1.0.0");
    assert!(!saw_credentials(&world.registry));
    assert!(!format!("{store:?}").contains("12345"));
    assert_eq!(
        store
            .project(world.path("another"))
            .installed(&spec("@corp/p")),
        None
    );
}

#[tokio::test]
async fn basic_credentials_work_in_every_form_and_stay_out_of_errors() {
    for form in [
        "registry=http:ADDRESS\nADDRESS:_auth=bWU6cEBzcw==",
        "registry=http:ADDRESS\nADDRESS:username=me\nADDRESS:_password=cEBzcw==",
        "registry=http://me:p%40ss@HOST",
    ] {
        let world = World::new();
        world.publish("p@1.0.0", json!({}));
        let address = address(&world.registry);
        world.write(
            "home/.npmrc",
            form.replace("ADDRESS", address)
                .replace("HOST", &address[2..]),
        );
        world.registry.require("Bearer other");
        let error = world.failure("p").await;
        assert_says(&error, &["401", ".npmrc"]);
        assert!(
            ["bWU6", "cEBz", "p%40ss", "p@ss"]
                .iter()
                .all(|secret| !error.contains(secret)),
            "{error}"
        );
        world.registry.require("Basic bWU6cEBzcw==");
        world.install("p").await.unwrap();
    }
}

#[tokio::test]
async fn a_token_follows_no_redirect_or_tarball_to_another_server() {
    let world = World::new();
    let cdn = Registry::start();
    world.write(
        "project/.npmrc",
        format!("{}:_authToken=secret", address(&world.registry)),
    );
    world.registry.require("Bearer secret");
    for name in ["moved", "hosted"] {
        let id = format!("{name}@1.0.0");
        let path = world.publish(&id, json!({}));
        let url = cdn.serve(
            &path,
            tarball(&manifest(&id, json!({})), &[("index.js", &id)]),
        );
        if name == "moved" {
            world
                .registry
                .fail(&path, Fault::Redirect(format!("{}hop", cdn.url())));
            cdn.fail("hop", Fault::Redirect(url));
        } else {
            world.registry.edit(name, |packument| {
                packument["versions"]["1.0.0"]["dist"]["tarball"] = json!(url)
            });
        }
        world.install(name).await.unwrap();
    }
    assert_eq!(cdn.requests().len(), 3);
    assert!(!saw_credentials(&cdn));
}

#[tokio::test]
async fn credentials_in_an_address_follow_redirects_only_on_their_own_server() {
    let (world, cdn) = (World::new(), Registry::start());
    let url = cdn.serve("p.tgz", tarball(&manifest("p@1.0.0", json!({})), &[]));
    world.registry.require("Basic bWU6cHc=");
    world
        .registry
        .fail("a.tgz", Fault::Redirect("/b.tgz".into()));
    (world.registry).fail("b.tgz", Fault::Redirect(format!("{}hop", cdn.url())));
    cdn.fail("hop", Fault::Redirect(url));
    let address = world.registry.url().replace("://", "://me:pw@");
    world.install(&format!("{address}a.tgz")).await.unwrap();
    assert!(!saw_credentials(&cdn));
    assert!(cdn.requests().iter().all(|it| it.referer.is_none()));
}

#[cfg(unix)]
#[tokio::test]
async fn the_global_npmrc_is_found_as_npm_finds_it_and_yields_to_the_users() {
    let (world, global) = (World::new(), Registry::start());
    global.publish(manifest("p@2.0.0", json!({})), &[]);
    let setting = format!("registry={}", global.url());
    let at = |path: &str| world.path(path).display().to_string();
    for file in [
        "node/bin/node",
        "distro/npm/bin/npm-cli.js",
        "distro/bin/node",
    ] {
        world.write(file, "");
    }
    std::os::unix::fs::symlink(at("distro/npm/bin/npm-cli.js"), at("distro/bin/npm")).unwrap();
    world.write("distro/npm/npmrc", "globalconfig=~/distro-rc");
    for (file, users, variable, value) in [
        ("rc", "", "NPM_CONFIG_GLOBALCONFIG", at("rc")),
        ("a/etc/npmrc", "", "npm_config_prefix", at("a")),
        ("b/etc/npmrc", "", "PREFIX", at("b")),
        ("home/c/etc/npmrc", "prefix=~/c", "PREFIX", at("b")),
        ("node/etc/npmrc", "", "PATH", at("node/bin")),
        ("home/distro-rc", "", "PATH", at("distro/bin")),
    ] {
        world.write(file, &setting);
        // If the file is missed, the request goes to the mock and not to the public registry.
        let proxy = world.registry.url();
        world.write("home/.npmrc", format!("https-proxy={proxy}\n{users}"));
        let update = world
            .store()
            .env([(variable, value)])
            .update(&spec("p"))
            .await;
        assert_eq!(update.unwrap().installed.version, "2.0.0", "{file}");
        world.write(file, "");
    }

    world.publish("p@1.0.0", json!({}));
    world.write("rc", setting);
    world.npmrc("");
    let store = world.store().env([("npm_config_globalconfig", at("rc"))]);
    assert_eq!(
        store.update(&spec("p")).await.unwrap().installed.version,
        "1.0.0"
    );
}

#[tokio::test]
async fn offline_is_a_setting_too() {
    let world = World::new();
    world.publish("p@1.0.0", json!({}));
    let folder = world.config_folder(json!({ "dependencies": { "p": "1" } }));
    for (settings, variable) in [
        ("offline=true", ""),
        ("offline", ""),
        ("offline=false", "true"),
    ] {
        world.npmrc(settings);
        let store = world.store().env([("npm_config_offline", variable)]);
        for error in [
            store.install(&spec("p")).await.unwrap_err(),
            store.update(&spec("p")).await.unwrap_err(),
            store.install_folder(&folder).await.unwrap_err(),
        ] {
            assert_says(&error.to_string(), &["offline", ".npmrc"]);
        }
    }
    assert!(world.registry.requests().is_empty());

    world.npmrc("offline=true");
    let online = world.store().env([("NPM_CONFIG_OFFLINE", "false")]);
    online.install(&spec("p")).await.unwrap();
    let requests = world.registry.requests().len();
    assert!(world.store().install_folder(&folder).await.unwrap());
    assert_eq!(world.registry.requests().len(), requests);
}

#[tokio::test]
async fn the_environment_beats_the_project_which_beats_the_home() {
    let world = World::new();
    let (project, environment) = (Registry::start(), Registry::start());
    world.publish("p@1.0.0", json!({}));
    project.publish(manifest("p@2.0.0", json!({})), &[]);
    environment.publish(manifest("p@3.0.0", json!({})), &[]);
    assert_eq!(world.install("p").await.unwrap().version, "1.0.0");
    world.write("project/.npmrc", format!("registry={}", project.url()));
    assert_eq!(world.install("p").await.unwrap().version, "2.0.0");
    for variable in ["NPM_CONFIG_REGISTRY", "npm_config_registry"] {
        let update = world
            .store()
            .env([(variable, environment.url())])
            .update(&spec("p"))
            .await;
        assert_eq!(update.unwrap().installed.version, "3.0.0");
    }
    world.write("project/.npmrc", "registry=${UNSET}");
    assert_says(&world.failure("p").await, &["`registry`", "URL"]);
}

#[tokio::test]
async fn proxies_are_used_unless_excepted() {
    let world = World::new();
    let proxy = Registry::start();
    world.publish("p@1.0.0", json!({}));
    proxy.publish(manifest("p@2.0.0", json!({})), &[]);
    let version = async |env: &[(&str, &str)]| {
        world
            .store()
            .env(env.to_vec())
            .update(&spec("p"))
            .await
            .unwrap()
            .installed
            .version
    };
    assert_eq!(version(&[("HTTP_PROXY", proxy.url())]).await, "2.0.0");
    assert_eq!(
        proxy.requests()[0].target,
        format!("{}p", world.registry.url())
    );
    assert_eq!(
        version(&[("http_proxy", proxy.url()), ("NO_PROXY", "127.0.0.1")]).await,
        "1.0.0"
    );
    world.write("project/.npmrc", format!("proxy={}", proxy.url()));
    assert_eq!(version(&[]).await, "2.0.0");
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_when_named() {
    let certificate = CertificateDer::from_pem_slice(include_bytes!("tls/loopback.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_slice(include_bytes!("tls/loopback.key")).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ));
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![certificate], key).unwrap());
    let secure = Registry::start_with("https", move |stream| {
        rustls::StreamOwned::new(
            rustls::ServerConnection::new(config.clone()).unwrap(),
            stream,
        )
    });
    secure.publish(manifest("p@1.0.0", json!({})), &[]);

    let world = World::new();
    world.write("home/.npmrc", format!("registry={}", secure.url()));
    world.write("authority.pem", include_bytes!("tls/authority.pem"));
    assert_says(&world.failure("p").await, &["certificate"]);
    for variable in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "npm_config_cafile"] {
        world
            .store()
            .env([(variable, world.path("authority.pem"))])
            .update(&spec("p"))
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn a_projects_registry_fills_its_own_config_folder_only() {
    let world = World::new();
    let project = Registry::start();
    world.publish("p@1.0.0", json!({}));
    project.publish(manifest("p@2.0.0", json!({})), &[]);
    world.write("project/.npmrc", format!("registry={}", project.url()));
    for (folder, expected) in [
        ("project/.opencode", "p@2.0.0"),
        ("home/.config/opencode", "p@1.0.0"),
    ] {
        world.write(
            &format!("{folder}/package.json"),
            r#"{"dependencies":{"p":"*"}}"#,
        );
        world
            .store()
            .install_folder(world.path(folder))
            .await
            .unwrap();
        assert_eq!(imported(&world.path(folder), &["p"]), expected);
    }
}

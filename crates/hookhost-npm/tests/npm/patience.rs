//! Retries, pauses and timeouts. Only lower bounds on time are asserted.

use std::time::{Duration, Instant, SystemTime};

use chrono::{DateTime, Utc};
use serde_json::json;

use crate::registry::Fault;
use crate::world::{World, assert_says};

fn world(settings: &str, fault: Fault) -> World {
    let world = World::new();
    world.publish("p@1.0.0", json!({}));
    world.npmrc(settings);
    world.registry.fail("p", fault);
    world
}

#[tokio::test]
async fn retry_after_is_waited_for_in_seconds_or_as_a_date() {
    let in_three_seconds = || {
        let date = DateTime::<Utc>::from(SystemTime::now() + Duration::from_secs(3));
        date.to_rfc2822().replace("+0000", "GMT")
    };
    for header in [(|| "2".to_owned()) as fn() -> String, in_three_seconds] {
        let began = Instant::now();
        let world = world("fetch-retry-maxtimeout=1", Fault::ThrottleOnce(header()));
        world.install("p").await.unwrap();
        assert!(began.elapsed() >= Duration::from_secs(2));
    }
}

#[tokio::test]
async fn a_pause_longer_than_an_install_fails_at_once() {
    for seconds in ["3600".to_owned(), u64::MAX.to_string()] {
        let world = world("", Fault::ThrottleOnce(seconds.clone()));
        assert_says(&world.failure("p").await, &["429", &seconds]);
    }
}

#[tokio::test]
async fn the_fetch_settings_give_the_attempts_and_the_pauses() {
    for (settings, status, attempts, least_ms) in [
        ("fetch-retries=0", 503, 1, 0),
        ("fetch-retry-mintimeout=1", 408, 3, 11),
        (
            "fetch-retries=4\nfetch-retry-mintimeout=40\nfetch-retry-factor=2",
            429,
            5,
            600,
        ),
        (
            "fetch-retry-mintimeout=9000000\nfetch-retry-maxtimeout=5",
            500,
            3,
            10,
        ),
        ("", 403, 1, 0),
    ] {
        let (world, began) = (world(settings, Fault::Status(status)), Instant::now());
        assert_says(&world.failure("p").await, &[&status.to_string()]);
        assert_eq!(world.registry.requests().len(), attempts, "{settings}");
        assert!(
            began.elapsed() >= Duration::from_millis(least_ms),
            "{settings}"
        );
    }
    let world = world("fetch-retries=many", Fault::Status(500));
    assert_says(&world.failure("p").await, &["`fetch-retries`", "number"]);
}

#[tokio::test]
async fn fetch_timeout_bounds_the_wait_for_a_first_byte() {
    let slow = Fault::Delay(Duration::from_millis(600));
    for settings in ["", "fetch-timeout=0", "fetch-timeout=60000"] {
        world(settings, slow.clone()).install("p").await.unwrap();
    }
    let hasty = world("fetch-timeout=50\nfetch-retries=0", Fault::Stall);
    assert_says(&hasty.failure("p").await, &["timed out", "50ms"]);
}

#[tokio::test]
async fn a_stall_is_tried_again() {
    let settings = "fetch-timeout=1000\nfetch-retries=20\nfetch-retry-factor=1";
    let world = world(settings, Fault::StallOnce);
    world.install("p").await.unwrap();
    assert!(world.registry.abandoned() > 0);
}

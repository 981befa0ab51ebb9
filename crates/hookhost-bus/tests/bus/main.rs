//! The bus with Rust plugins. Script handlers are tested with the real engine, in `hookhost`.

mod prompts;
mod quoted_names;

mod events;
mod lanes;
mod payloads;
mod stages;
mod verdicts;

use hookhost_bus::{Bus, Plugin, Settings};

fn bus_with(settings: Settings, plugins: &[Plugin]) -> Bus {
    let bus = Bus::new(settings);
    bus.set_plugins(plugins);
    bus
}

fn bus(plugins: &[Plugin]) -> Bus {
    bus_with(Settings::new("/project"), plugins)
}

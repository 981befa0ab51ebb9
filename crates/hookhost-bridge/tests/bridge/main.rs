//! The wire formats, with Rust plugins behind them. The messages have the shapes that the real
//! agents send.

mod fixture;
mod rpc;
mod rpc_limits;
mod session;
mod tool_calls;
mod tool_results;

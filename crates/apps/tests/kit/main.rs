mod identity;
mod server;

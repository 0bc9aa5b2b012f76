mod agreement;
mod cost;
mod memory;
mod naive;

//! Gives a run 200 ms under tokio, then stops it.
//!
//! `PROCWARD_BIN=target/release/procward cargo run -p procward --features tokio --example async_timeout`

use std::time::Duration;

#[tokio::main(flavor = "current_thread")]
async fn main() -> procward::Result<()> {
    let mut run = procward::Command::new("sleep").arg("600").spawn_async().await?;
    let report = match tokio::time::timeout(Duration::from_millis(200), run.wait()).await {
        Ok(report) => report?,
        Err(_) => run.stop().await?,
    };
    println!("ended by {:?} with {}", report.ended_by, report.exit);
    Ok(())
}

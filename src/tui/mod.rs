use crate::{
    Result,
    state::{Setup, config::Language},
};
pub struct Look {
    pub theme: Option<String>,
    pub language: Option<Language>,
}
pub async fn run(_: Setup, _: &Look) -> Result<Vec<String>> {
    Err(error!("no-terminal"))
}

//! Every kind of error. In kebab case, a name is the `code` in JSON and the key under `error` in `locales/`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    // Input, files, sessions, the host and a batch.
    Read,
    Write,
    Io,
    Config,
    NotUtf8,
    NoUserHome,
    NoTerminal,
    NeedsYes,
    BadNumber,
    BadPort,
    BadModel,
    BadDuration,
    BadVerdict,
    BlankPrompt,
    QueryTooLong,
    QueryNegatedText,
    QueryBadMark,
    NoSuchSession,
    AmbiguousId,
    StrayLog,
    Damaged,
    Unreadable,
    Archived,
    NoDirectory,
    DirectoryGone,
    ContextFull,
    Running,
    Paused,
    Changed,
    LogGone,
    NothingToRevive,
    NotDshSession,
    OneShotSubagent,
    NestedSubagent,
    MessageToSubagent,
    ParentFailed,
    HeldBy,
    ModelGone,
    ProviderUnavailable,
    UnknownModel,
    Held,
    UnknownToHost,
    AgentBusy,
    PromptGone,
    ModelRefused,
    ParentUnavailable,
    PresetGone,
    CannotMigrate,
    LogRefused,
    Refused,
    CommandFailed,
    NoDefaultModel,
    Quota,
    Auth,
    NoKey,
    SignIn,
    NeverArrived,
    Passing,
    TurnContextFull,
    TurnFailed,
    TurnBlocked,
    Discarded,
    Stopped,
    OtherBatch,
    ProviderClosed,
    LikeFailures,
    HostStayedAway,
    KeepsLosingHost,
    MessageLost,
    NoHost,
    NeedsLogin,
    BadUrl,
    UrlTls,
    LoginRefused,
    NotDsh,
    OtherHome,
    HostLost,
    HostSilent,
    HostTooOld,
    HostBroken,
    NoDsh,
    CannotRun,
    PortBusy,
    HostSlow,
    HostExited,
    HostBusy,
    HostLingers,
    NotOurHost,
    NoBrowser,
    LabInstall,
    LabTimeout,
    Survivor,
    EnteredDirectoryGone,
    SurvivorLingers,
    UnknownEvent,
    NoSuchEffort,
    HasSuccessor,
    WhichProfile,
    UnknownProfile,

    // Pausing, and the plugin.
    BadPauseMode,
    NeedsPlugin,
    NotRunning,
    NotPaused,
    StillStopping,
    ControlSubagent,
    RunsElsewhere,
    PluginFault,
    PluginByDsh,
    PluginNotLoaded,
    PluginLingers,
    PluginInUse,
    PluginBusy,
    PluginOutdated,
    PatchShape,
    PatchEdited,
    BadRequest,
    BadOption,
    BadSetting,
    ReviveSelf,
    ResumeUsage,
    CancelUsage,

    // Hand-overs.
    SmallBudget,
    NothingToHandOver,
    HandoverDirectoryGone,
    HandoverNoDirectory,
    HandoverRunning,
    UnknownPreset,
    ResumeForeign,
    ResumeEdited,

    HandoverSurvivor,
    HandoverProvider,
    CannotNarrow,

    // Repairs.
    RepairCancelled,
    RepairLoaded,
    RepairRefused,
    RepairUnsound,
    NotRepaired,
    NotRepairedBut,
    LogChanged,
    NothingToUndo,
    PlanOutdated,

    // The dashboard.
    NoTheme,

    // These borrow their words from elsewhere, and have no sentence of their own.
    Aborted,
    BeyondRepair,
    ClosedPipe,
    Ended,
    MaxTokens,
    RestartNeeded,
    Usage,
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::Code::{self, *};

    #[test]
    fn every_code_has_a_sentence_in_both_languages() {
        let borrowing = [Aborted, BeyondRepair, ClosedPipe, Ended, MaxTokens, RestartNeeded, Usage];
        for code in Code::VARIANTS.iter().filter(|code| !borrowing.contains(code)) {
            let key = format!("error.{code}");
            let [english, chinese] = ["en", "zh"].map(|locale| say!(&key, locale = locale));
            assert!(english != key && (chinese != english || !english.contains(' ')), "{key}");
            assert_eq!(serde_json::to_value(code).unwrap(), code.to_string());
        }
    }
}

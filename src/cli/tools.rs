//! The commands that serve a build or an installation, and analyse no project of their own.

use super::arguments::{Arguments, FromPlugin};
use super::{Outcome, Usage, print};
use crate::compile::{self, Answer, Clang, Request};
use crate::{doctor, report};
use clap::{CommandFactory, Parser};
use itertools::Itertools;
use std::env;
use std::path::Path;
use std::process::ExitCode;

const PLUGIN_ARGUMENTS: &str =
    "apply=REPORT, auto, refusals, quiet, exact, pure=NAME, threads=N and weight=NAME=N";

pub fn plugin(clang: Option<&[String]>) -> Outcome {
    print([Clang::find(clang)?.plugin()?.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}

pub fn serve_plugin() -> Outcome {
    print(match FromPlugin::try_parse_from(env::args_os().skip(2)) {
        Ok(FromPlugin { source, compiling, refusals, quiet, front_end }) => {
            let request = Request { remarks: !quiet, refusals, audit: true, ..compiling.request() };
            let front_end = front_end.iter().map(|word| word.to_string_lossy().into_owned()).collect_vec();
            compile::answer_plugin(&source.to_string_lossy(), &front_end, &request)
                .for_plugin(Path::new(&source))
        }
        Err(error) => {
            let fault = error
                .to_string()
                .lines()
                .next()
                .unwrap_or_default()
                .replace("error: ", "")
                .replace("'--", "'");
            Answer::error(format!("{fault}; the plugin takes {PLUGIN_ARGUMENTS}")).for_plugin(Path::new(""))
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

pub fn explain(code: Option<&str>) -> Outcome {
    let codes = report::sections().map(|(code, _)| code).sorted().collect_vec();
    let unknown =
        |code| Usage(format!("no reason has the code `{code}`; the codes are {}", codes.join(", ")));
    print(match code {
        Some(code) => report::explanation(code).ok_or_else(|| unknown(code))?,
        None => codes.join("\n") + "\n",
    })?;
    Ok(ExitCode::SUCCESS)
}

pub fn doctor() -> Outcome {
    let mut status = ExitCode::SUCCESS;
    for check in doctor::CHECKS {
        print(match (check.run)() {
            Ok(()) => format!("ok      {}\n", check.name),
            Err(error) => {
                status = ExitCode::FAILURE;
                let cause =
                    error.to_string().lines().filter(|line| !line.starts_with("help:")).join("\n        ");
                let doctor::Check { name, needed_for, packages, .. } = check;
                format!(
                    "FAILED  {name}, needed for {needed_for}\n        {cause}\n        mend: sudo apt-get install {packages}\n"
                )
            }
        })?;
    }
    Ok(status)
}

pub fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "pragmatist", &mut script);
    print(script)?;
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for each command.
pub fn man() -> Outcome {
    let (mut page, mut whole) = (Vec::new(), Arguments::command().disable_help_subcommand(true));
    whole.build();
    let top = clap_mangen::Man::new(whole.clone());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_description_section(&mut page)?;
    for command in whole.get_subcommands() {
        let (mut text, man) = (Vec::new(), clap_mangen::Man::new(command.clone()));
        man.render_synopsis_section(&mut text)?;
        man.render_description_section(&mut text)?;
        man.render_options_section(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS ");
        page.extend(format!(".SH \"PRAGMATIST {}\"\n{text}", command.get_name().to_uppercase()).bytes());
    }
    top.render_extra_section(&mut page)?;
    print(page)?;
    Ok(ExitCode::SUCCESS)
}

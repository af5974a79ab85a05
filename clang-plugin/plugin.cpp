// Asks the pragmatist binary about this compile, shows its messages and compiles the text that it gives
// back. All analysis is in that process, so a fault there cannot crash the compiler.
//
// PRAGMATIST_BINARY is its path. It answers with one line of JSON (see src/compile/answer.rs), and then
// the text.

#include "clang/AST/ASTConsumer.h"
#include "clang/Basic/FileManager.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/PPCallbacks.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace {

using clang::CompilerInstance;
using clang::DiagnosticsEngine;
using clang::FileID;
using clang::SourceLocation;
using llvm::StringRef;
using llvm::json::ObjectMapper;
using llvm::json::Path;
using llvm::json::Value;

/// Replaces bytes of the file that its message is about.
struct Fix {
    int start = 0;
    int end = 0;
    std::string text;
};

struct Message {
    std::string level;
    std::string text;
    /// None for the main file.
    std::optional<std::string> file;
    /// None for a message about the whole compile.
    std::optional<int> offset;
    std::optional<Fix> fix;
};

struct Answer {
    std::vector<Message> messages;
    std::vector<std::string> dependencies;
    bool swaps = false;
    std::string text;
};

bool fromJSON(const Value &value, Fix &fix, Path path) {
    ObjectMapper from(value, path);
    return from && from.map("start", fix.start) && from.map("end", fix.end) && from.map("text", fix.text);
}

bool fromJSON(const Value &value, Message &message, Path path) {
    ObjectMapper from(value, path);
    return from && from.map("level", message.level) && from.map("text", message.text) &&
           from.map("file", message.file) && from.map("offset", message.offset) &&
           from.map("fix", message.fix);
}

bool fromJSON(const Value &value, Answer &answer, Path path) {
    ObjectMapper from(value, path);
    return from && from.map("messages", answer.messages) && from.map("dependencies", answer.dependencies) &&
           from.map("swaps", answer.swaps);
}

llvm::Error failure(const llvm::Twine &why) {
    return llvm::createStringError(llvm::inconvertibleErrorCode(), why);
}

llvm::Expected<Answer> ask(CompilerInstance &compiler, const std::vector<std::string> &arguments) {
    const StringRef binary = PRAGMATIST_BINARY;
    if (!llvm::sys::fs::can_execute(binary))
        return failure(binary + " is missing; install pragmatist and run `pragmatist plugin` again");
    llvm::SmallString<0> output;
    if (const auto error = llvm::sys::fs::createTemporaryFile("pragmatist", "answer", output))
        return failure("cannot make a temporary file: " + error.message());
    const llvm::FileRemover remover(output);

    const auto flags = compiler.getInvocation().getCC1CommandLine();
    std::vector<StringRef> words{binary, "--internal-plugin", compiler.getFrontendOpts().Inputs[0].getFile()};
    words.insert(words.end(), arguments.begin(), arguments.end());
    words.emplace_back("--");
    words.insert(words.end(), flags.begin(), flags.end());
    const std::array<std::optional<StringRef>, 3> streams{StringRef(), output.str(), std::nullopt};
    std::string why;
    if (const int status = llvm::sys::ExecuteAndWait(binary, words, std::nullopt, streams, 0, 0, &why))
        return failure(binary + " failed: " + (why.empty() ? "status " + std::to_string(status) : why));

    const auto printed = llvm::MemoryBuffer::getFile(output);
    if (!printed)
        return failure("cannot read the answer: " + printed.getError().message());
    const auto [line, text] = (*printed)->getBuffer().split('\n');
    auto answer = llvm::json::parse<Answer>(line);
    if (answer)
        answer->text = text.str();
    return answer;
}

/// Overriding the file's own entry crashes Clang once the text grows, hence the bypass.
bool swapMainFile(CompilerInstance &compiler, StringRef text) {
    auto &sources = compiler.getSourceManager();
    const auto original = sources.getFileEntryRefForID(sources.getMainFileID());
    const auto bypass = original ? compiler.getFileManager().getBypassFile(*original) : std::nullopt;
    if (!bypass)
        return false;
    sources.overrideFileContents(*bypass, llvm::MemoryBuffer::getMemBufferCopy(text, bypass->getName()));
    sources.setMainFileID(sources.createFileID(*bypass, SourceLocation(), clang::SrcMgr::C_User));
    return true;
}

class Presenter : public clang::ASTConsumer {
public:
    Presenter(CompilerInstance &compiler, Answer given)
        : compiler(compiler), answer(std::move(given)),
          original(compiler.getSourceManager().getMainFileID()) {
        if (answer.swaps && !swapMainFile(compiler, answer.text))
            show({"error", "pragmatist cannot swap in this file's new text", {}, {}, {}});
        if (hasError())
            showAll();
    }

    /// Messages wait until here: code that does not compile has errors enough of Clang's own.
    void HandleTranslationUnit(clang::ASTContext & /*context*/) override {
        if (!compiler.getDiagnostics().hasErrorOccurred())
            showAll();
        // Whatever writes the dependency file lists each file that `__has_include` has found.
        if (auto *callbacks = compiler.getPreprocessor().getPPCallbacks())
            for (const auto &path : answer.dependencies)
                callbacks->HasInclude({}, path, false, compiler.getFileManager().getOptionalFileRef(path),
                                      clang::SrcMgr::C_User);
    }

private:
    bool hasError() const {
        return llvm::any_of(answer.messages, [](const Message &message) { return message.level == "error"; });
    }

    void showAll() const {
        for (const auto &message : answer.messages)
            show(message);
    }

    /// Invalid when the file or the byte is not there.
    SourceLocation locate(const Message &message, int offset) const {
        auto &sources = compiler.getSourceManager();
        FileID file = original;
        if (message.file) {
            const auto entry = compiler.getFileManager().getOptionalFileRef(*message.file);
            file = entry ? sources.translateFile(*entry) : FileID();
        }
        const bool exists = file.isValid() && offset >= 0 && unsigned(offset) <= sources.getFileIDSize(file);
        return exists ? sources.getComposedLoc(file, offset) : SourceLocation();
    }

    void show(const Message &message) const {
        const auto level = llvm::StringSwitch<DiagnosticsEngine::Level>(message.level)
                               .Case("error", DiagnosticsEngine::Error)
                               .Case("warning", DiagnosticsEngine::Warning)
                               .Case("remark", DiagnosticsEngine::Remark)
                               .Default(DiagnosticsEngine::Note);
        auto &engine = compiler.getDiagnostics();
        const auto place = locate(message, message.offset.value_or(-1));
        const auto report = engine.Report(place, engine.getCustomDiagID(level, "%0"));
        report << message.text;
        if (const auto &fix = message.fix; fix && locate(message, fix->end).isValid())
            report << clang::FixItHint::CreateReplacement(
                clang::CharSourceRange::getCharRange(locate(message, fix->start), locate(message, fix->end)),
                fix->text);
    }

    CompilerInstance &compiler;
    Answer answer;
    /// The user's text, which every message refers to.
    FileID original;
};

class Action : public clang::PluginASTAction {
public:
    ActionType getActionType() override { return AddBeforeMainAction; }

    bool ParseArgs(const CompilerInstance & /*compiler*/, const std::vector<std::string> &given) override {
        for (const auto &argument : given)
            arguments.push_back("--" + argument);
        return true;
    }

protected:
    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                          StringRef /*file*/) override {
        auto answer = ask(compiler, arguments);
        if (answer)
            return std::make_unique<Presenter>(compiler, std::move(*answer));
        auto &engine = compiler.getDiagnostics();
        engine.Report(
            engine.getCustomDiagID(DiagnosticsEngine::Warning, "pragmatist left this file as it is: %0"))
            << llvm::toString(answer.takeError());
        return std::make_unique<clang::ASTConsumer>();
    }

private:
    std::vector<std::string> arguments;
};

const clang::FrontendPluginRegistry::Add<Action> registration("pragmatist",
                                                              "parallel loops, perforation and SPar");

} // namespace

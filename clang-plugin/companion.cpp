// Answers what libclang does not show of a C++ tree: implicit members, bases of instantiations, unwritten
// initialisers, default arguments and implicit calls. The Rust side, src/frontend/clang/companion.rs, drives
// the traversal, and has the same two enumerations.

#include <clang-c/Index.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/RecordLayout.h>
#include <clang/AST/StmtCXX.h>

namespace clang {
// Its header brings all of Sema with it.
CXCursorKind getCursorKindForDecl(const Decl *declaration); // NOLINT(misc-use-internal-linkage)
} // namespace clang

using namespace clang;

namespace {

enum class Relation : std::uint8_t { Members, Bases, Specializations, Initializers, Parts, Captures, Uses };

enum class Trait : std::uint8_t {
    Implicit,
    Trivial,
    HasBody,
    Stateless,
    CopiesTrivially,
    DestroysTrivially,
    Dynamic,
    Empty,
    RefersToAnObject,
    Constant,
    Elidable,
    Zeroes,
    Borrowed,
    CopiesAnArray,
    InheritsAConstructor,
    MakesAList,
    OnlyComputes,
};

// A use that names no declaration.
constexpr long long INDIRECT_CALL = 1, VIRTUAL_CALL = 2, ASSEMBLY = 3;

using Receiver = void (*)(void *, CXCursor, long long);

// libclang keeps a declaration in the first word of a cursor, a statement in the second, and the unit in the
// third.
bool is_statement(CXCursor cursor) {
    return cursor.kind >= CXCursor_FirstExpr && cursor.kind <= CXCursor_LastStmt;
}
const Stmt *statement_of(CXCursor cursor) {
    return is_statement(cursor) ? static_cast<const Stmt *>(cursor.data[1]) : nullptr;
}
const Decl *declaration_of(CXCursor cursor) {
    const bool declares = cursor.kind <= CXCursor_LastDecl ||
                          (cursor.kind >= CXCursor_FirstExtraDecl && cursor.kind <= CXCursor_LastExtraDecl);
    return declares && cursor.kind != CXCursor_CXXBaseSpecifier ? static_cast<const Decl *>(cursor.data[0])
                                                                : nullptr;
}
ASTContext &context_of(CXCursor root) { return static_cast<const Decl *>(root.data[0])->getASTContext(); }

const CXXRecordDecl *class_of(const Decl *declaration) {
    const auto *record = dyn_cast_or_null<CXXRecordDecl>(declaration);
    record = record ? record->getDefinition() : nullptr;
    return record && !record->isDependentType() && !record->isInvalidDecl() ? record : nullptr;
}

// It is a comment, or its author has told the compiler that it only computes its outputs from its inputs.
bool only_computes(const GCCAsmStmt *assembly, const ASTContext &context) {
    for (unsigned at = 0; at < assembly->getNumClobbers(); at++)
        if (assembly->getClobber(at) == "memory")
            return false;
    const std::string text = assembly->generateAsmString(context);
    const bool is_a_comment =
        text.empty() || (text[0] == '#' && text.find_first_of("\n;") == std::string::npos);
    return !assembly->isAsmGoto() &&
           (is_a_comment || (!assembly->isVolatile() && assembly->getNumOutputs() > 0));
}

class Answer {
public:
    Answer(CXCursor root, CXCursor asked, Receiver receiver, void *data)
        : context(context_of(root)), asked(asked), receiver(receiver), data(data) {}

    void members(const CXXRecordDecl *record) {
        for (const Decl *member : record->decls())
            give(member);
    }

    // Each with its offset, which a virtual base does not have.
    void bases(const CXXRecordDecl *record) {
        for (const CXXBaseSpecifier &specifier : record->bases()) {
            const CXXRecordDecl *base = specifier.getType()->getAsCXXRecordDecl();
            const ASTRecordLayout &layout = context.getASTRecordLayout(record);
            give(base, specifier.isVirtual() ? -1 : layout.getBaseClassOffset(base).getQuantity());
        }
    }

    void specializations(const Decl *declaration) {
        if (const auto *function = dyn_cast<FunctionTemplateDecl>(declaration))
            for (const Decl *each : function->specializations())
                give(each);
        if (const auto *record = dyn_cast<ClassTemplateDecl>(declaration))
            for (const Decl *each : record->specializations())
                give(each);
    }

    // Pairs of a field or a class, and its value with whether that is written.
    void initializers(const CXXConstructorDecl *constructor) {
        for (const CXXCtorInitializer *each : constructor->inits()) {
            if (each->isAnyMemberInitializer())
                give(each->getAnyMember());
            else
                give(each->getTypeSourceInfo()->getType()->getAsCXXRecordDecl());
            give(each->getInit(), each->isWritten());
        }
    }

    // In a fixed order, with a null cursor for one that is absent.
    void parts(const Stmt *code) {
        if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(code))
            give(argument->getExpr());
        else if (const auto *initializer = dyn_cast<CXXDefaultInitExpr>(code))
            give(initializer->getExpr());
        else if (const auto *copy = dyn_cast<ArrayInitLoopExpr>(code))
            give(copy->getCommonExpr()->getSourceExpr());
        else if (const auto *inherited = dyn_cast<CXXInheritedCtorInitExpr>(code))
            give(inherited->getConstructor());
        else if (const auto *construction = dyn_cast<CXXConstructExpr>(code))
            give(construction->getConstructor());
        else if (const auto *list = dyn_cast<InitListExpr>(code))
            list_parts(list->isSemanticForm() ? list : list->getSemanticForm());
        else if (const auto *values = dyn_cast<CXXParenListInitExpr>(code)) {
            give(values->getInitializedFieldInUnion());
            give(values->getArrayFiller());
            for (const Expr *value : values->getInitExprs())
                give(value);
        } else if (const auto *made = dyn_cast<CXXNewExpr>(code)) {
            give(made->getOperatorNew());
            give(made->getArraySize().value_or(nullptr));
            give(made->getInitializer());
            for (const Expr *placement : made->placement_arguments())
                give(placement);
        } else if (const auto *deleted = dyn_cast<CXXDeleteExpr>(code))
            give(deleted->getOperatorDelete(), deleted->isArrayForm());
        else if (const auto *loop = dyn_cast<ForStmt>(code))
            give_all({loop->getInit(), loop->getCond(), loop->getInc()});
        else if (const auto *range = dyn_cast<CXXForRangeStmt>(code))
            range_parts(range);
        else if (const auto *assembly = dyn_cast<GCCAsmStmt>(code))
            assembly_parts(assembly);
        else if (const auto *choice = dyn_cast<IfStmt>(code))
            give(choice->getInit());
        else if (const auto *selection = dyn_cast<SwitchStmt>(code))
            give(selection->getInit());
    }

    void parts(const BindingDecl *binding) {
        give(binding->getHoldingVar());
        give(binding->getBinding());
    }

    // Triples of the variable, which is null for `this`; its field, with whether that is a copy; and its
    // value.
    void captures(const LambdaExpr *lambda) {
        auto field = lambda->getLambdaClass()->field_begin();
        const auto *value = lambda->capture_init_begin();
        for (const LambdaCapture &capture : lambda->captures()) {
            give(capture.capturesVariable() ? capture.getCapturedVar() : nullptr);
            give(*field++,
                 capture.getCaptureKind() == LCK_ByCopy || capture.getCaptureKind() == LCK_StarThis);
            give(*value++);
        }
    }

    // The functions that it may run, implicitly too, and the static variables that it names.
    void uses(const FunctionDecl *function) {
        if (!function->hasBody(function))
            return;
        if (const auto *constructor = dyn_cast<CXXConstructorDecl>(function)) {
            for (const CXXCtorInitializer *each : constructor->inits())
                uses(each->getInit());
            for (const CXXMethodDecl *method : constructor->getParent()->methods())
                if (method->isVirtual())
                    give(method);
        }
        if (const auto *destructor = dyn_cast<CXXDestructorDecl>(function);
            destructor && !destructor->getParent()->isUnion()) {
            for (const FieldDecl *field : destructor->getParent()->fields())
                destroys(field->getType());
            for (const CXXBaseSpecifier &base : destructor->getParent()->bases())
                destroys(base.getType());
        }
        uses(function->getBody());
    }

private:
    void give(const Decl *declaration, long long number = 0) {
        if (!declaration) {
            receiver(data, CXCursor{CXCursor_InvalidFile, 0, {}}, number);
            return;
        }
        // The second word says that it is the first of its group, as libclang has it for all but variables.
        const void *first = reinterpret_cast<const void *>(1); // NOLINT(performance-no-int-to-ptr)
        receiver(data, CXCursor{getCursorKindForDecl(declaration), 0, {declaration, first, asked.data[2]}},
                 number);
    }

    // Only libclang knows a statement's kind of cursor, so it comes as the one child of a new block.
    void give(const Stmt *code, long long number = 0) {
        if (!code) {
            give(static_cast<const Decl *>(nullptr), number);
            return;
        }
        Stmt *block = CompoundStmt::Create(context, const_cast<Stmt *>(code), {}, {}, {});
        receiver(data, CXCursor{CXCursor_CompoundStmt, 0, {asked.data[0], block, asked.data[2]}}, number);
    }

    void give_all(std::initializer_list<const Stmt *> all) {
        for (const Stmt *each : all)
            give(each);
    }

    void range_parts(const CXXForRangeStmt *range) {
        give(range->getInit());
        for (const DeclStmt *each : {range->getRangeStmt(), range->getBeginStmt(), range->getEndStmt()})
            give(each ? each->getSingleDecl() : nullptr);
        give_all({range->getCond(), range->getInc()});
    }

    // Each operand, with whether it is written.
    void assembly_parts(const GCCAsmStmt *assembly) {
        for (unsigned at = 0; at < assembly->getNumOutputs(); at++)
            give(assembly->getOutputExpr(at), 1);
        for (unsigned at = 0; at < assembly->getNumInputs(); at++)
            give(assembly->getInputExpr(at));
    }

    // The member of a union and the filler of an array come first.
    void list_parts(const InitListExpr *list) {
        give(list->getInitializedFieldInUnion());
        give(list->getArrayFiller(), list->isTransparent() || list->isStringLiteralInit());
        for (unsigned at = 0; at < list->getNumInits(); at++)
            give(list->getInit(at));
    }

    void destroys(QualType type, bool by_its_class = false) {
        const CXXRecordDecl *record = class_of(context.getBaseElementType(type)->getAsCXXRecordDecl());
        if (const CXXDestructorDecl *destructor = record ? record->getDestructor() : nullptr;
            destructor && !destructor->isTrivial())
            give(destructor, by_its_class && destructor->isVirtual() ? VIRTUAL_CALL : 0);
    }

    void names(const ValueDecl *named, bool is_dispatched) {
        const auto *variable = dyn_cast<VarDecl>(named);
        const auto *method = dyn_cast<CXXMethodDecl>(named);
        if (isa<FunctionDecl>(named) || (variable && variable->hasGlobalStorage()))
            give(named, is_dispatched && method && method->isVirtual() && !isa<CXXDestructorDecl>(method)
                            ? VIRTUAL_CALL
                            : 0);
    }

    // NOLINTBEGIN(misc-no-recursion): it walks a tree that Clang has built by recursion.
    void uses(const Stmt *code) {
        if (!code || isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr>(code))
            return;
        if (const auto *lambda = dyn_cast<LambdaExpr>(code)) {
            for (const Expr *value : lambda->capture_inits())
                uses(value);
            return;
        }
        own_uses(code);
        for (const Stmt *child : code->children())
            uses(child);
    }

    void own_uses(const Stmt *code) {
        const Decl *none = nullptr;
        if (const auto *name = dyn_cast<DeclRefExpr>(code))
            names(name->getDecl(), true);
        else if (const auto *shared = dyn_cast<OpaqueValueExpr>(code))
            uses(shared->getSourceExpr());
        else if (const auto *member = dyn_cast<MemberExpr>(code))
            names(member->getMemberDecl(), !member->hasQualifier());
        else if (const auto *construction = dyn_cast<CXXConstructExpr>(code)) {
            if (!construction->getConstructor()->isTrivial())
                give(construction->getConstructor());
        } else if (const auto *inherited = dyn_cast<CXXInheritedCtorInitExpr>(code))
            give(inherited->getConstructor());
        else if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(code))
            destroys(temporary->getType());
        else if (const auto *made = dyn_cast<CXXNewExpr>(code))
            give(made->getOperatorNew());
        else if (const auto *deleted = dyn_cast<CXXDeleteExpr>(code)) {
            give(deleted->getOperatorDelete());
            destroys(deleted->getDestroyedType(), true);
        } else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(code))
            uses(argument->getExpr());
        else if (const auto *initializer = dyn_cast<CXXDefaultInitExpr>(code))
            uses(initializer->getExpr());
        else if (const auto *list = dyn_cast<InitListExpr>(code))
            uses(list->getArrayFiller());
        else if (const auto *call = dyn_cast<CallExpr>(code)) {
            if (!call->getDirectCallee() && !isa<CXXPseudoDestructorExpr>(call->getCallee()->IgnoreParens()))
                give(none, INDIRECT_CALL);
        } else if (const auto *thrown = dyn_cast<CXXThrowExpr>(code); thrown && thrown->getSubExpr())
            destroys(thrown->getSubExpr()->getType());
        else if (const auto *handler = dyn_cast<CXXCatchStmt>(code); handler && handler->getExceptionDecl()) {
            uses(handler->getExceptionDecl()->getInit());
            destroys(handler->getCaughtType());
        } else if (isa<AsmStmt>(code))
            give(none, ASSEMBLY);
        else if (const auto *statement = dyn_cast<DeclStmt>(code))
            for (const Decl *each : statement->decls())
                declares(dyn_cast<VarDecl>(each));
    }

    void declares(const VarDecl *variable) {
        if (variable)
            destroys(variable->getType());
        if (const auto *decomposed = dyn_cast_or_null<DecompositionDecl>(variable))
            for (const BindingDecl *binding : decomposed->bindings())
                uses(binding->getHoldingVar() ? binding->getHoldingVar()->getInit() : nullptr);
    }

    // NOLINTEND(misc-no-recursion)

    ASTContext &context;
    CXCursor asked;
    Receiver receiver;
    void *data;
};

bool declaration_has(const Decl *declaration, Trait trait) {
    const auto *function = dyn_cast<FunctionDecl>(declaration);
    const CXXRecordDecl *record = class_of(declaration);
    switch (trait) {
    case Trait::Implicit:
        return declaration->isImplicit();
    case Trait::Trivial:
        return function && function->isTrivial();
    case Trait::HasBody:
        return function && function->hasBody();
    case Trait::Stateless:
        return declaration->hasAttr<ConstAttr>();
    case Trait::CopiesTrivially:
        return record && record->isTriviallyCopyable();
    case Trait::DestroysTrivially:
        return record && record->hasTrivialDestructor();
    case Trait::Dynamic:
        return record && record->isDynamicClass();
    case Trait::Empty:
        return record && record->isEmpty();
    default:
        return false;
    }
}

bool expression_has(const Expr *expression, Trait trait, const ASTContext &context) {
    const auto *construction = dyn_cast<CXXConstructExpr>(expression);
    switch (trait) {
    case Trait::Implicit:
        return isa<ImplicitCastExpr, FullExpr, MaterializeTemporaryExpr, CXXBindTemporaryExpr,
                   CXXStdInitializerListExpr, CXXRewrittenBinaryOperator, SubstNonTypeTemplateParmExpr>(
            expression);
    case Trait::Trivial:
        return isa<CXXPseudoDestructorExpr>(expression->IgnoreParens());
    case Trait::RefersToAnObject:
        return expression->isGLValue();
    case Trait::Constant:
        return !expression->isValueDependent() && expression->isEvaluatable(context);
    case Trait::Elidable:
        return construction && construction->isElidable() && context.getLangOpts().ElideConstructors;
    case Trait::Zeroes:
        return isa<ImplicitValueInitExpr, CXXScalarValueInitExpr>(expression) ||
               (construction && construction->requiresZeroInitialization());
    case Trait::Borrowed:
        return isa<CXXDefaultArgExpr, CXXDefaultInitExpr>(expression);
    case Trait::CopiesAnArray:
        return isa<ArrayInitLoopExpr>(expression);
    case Trait::InheritsAConstructor:
        return isa<CXXInheritedCtorInitExpr>(expression);
    case Trait::MakesAList:
        return isa<CXXStdInitializerListExpr>(expression);
    default:
        return false;
    }
}

} // namespace

extern "C" bool pragmatist_has(CXCursor root, CXCursor asked, Trait trait) {
    if (const auto *expression = dyn_cast_or_null<Expr>(statement_of(asked)))
        return expression_has(expression, trait, context_of(root));
    if (const auto *assembly = dyn_cast_or_null<GCCAsmStmt>(statement_of(asked)))
        return trait == Trait::OnlyComputes && only_computes(assembly, context_of(root));
    return declaration_of(asked) && declaration_has(declaration_of(asked), trait);
}

extern "C" void pragmatist_related(CXCursor root, CXCursor asked, Relation relation, Receiver receiver,
                                   void *data) {
    Answer answer(root, asked, receiver, data);
    const Decl *declaration = declaration_of(asked);
    const Stmt *code = statement_of(asked);
    if (const CXXRecordDecl *record = class_of(declaration); record && relation == Relation::Members)
        answer.members(record);
    else if (record && relation == Relation::Bases)
        answer.bases(record);
    else if (declaration && relation == Relation::Specializations)
        answer.specializations(declaration);
    else if (isa_and_nonnull<CXXConstructorDecl>(declaration) && relation == Relation::Initializers)
        answer.initializers(cast<CXXConstructorDecl>(declaration));
    else if (isa_and_nonnull<BindingDecl>(declaration) && relation == Relation::Parts)
        answer.parts(cast<BindingDecl>(declaration));
    else if (code && relation == Relation::Parts)
        answer.parts(code);
    else if (isa_and_nonnull<LambdaExpr>(code) && relation == Relation::Captures)
        answer.captures(cast<LambdaExpr>(code));
    else if (isa_and_nonnull<FunctionDecl>(declaration) && relation == Relation::Uses)
        answer.uses(cast<FunctionDecl>(declaration));
}

// Prints who uses a seeded sample of a C# project's declarations, as the compiler binds them: Roslyn FOLDER [DEFINE...]
// Compile it with the SDK's csc, against the Microsoft.CodeAnalysis assemblies beside that.

using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.Json;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

const int Each = 40;
const string ImplicitUsings = "System System.Collections.Generic System.IO System.Linq System.Threading System.Threading.Tasks";

var parsing = new CSharpParseOptions(LanguageVersion.Latest, preprocessorSymbols: args[1..]);
var trees = Directory.GetFiles(args[0], "*.cs", SearchOption.AllDirectories).Order()
    .Select(path => CSharpSyntaxTree.ParseText(File.ReadAllText(path), parsing, Path.GetRelativePath(args[0], path))).ToList();
var usings = CSharpSyntaxTree.ParseText(string.Concat(ImplicitUsings.Split().Select(it => $"global using {it};")), parsing);
var libraries = ((string)AppContext.GetData("TRUSTED_PLATFORM_ASSEMBLIES")).Split(Path.PathSeparator);
var compilation = CSharpCompilation.Create("judged", trees.Append(usings), libraries.Select(it => MetadataReference.CreateFromFile(it)));

var units = new Dictionary<string, List<int[]>>();
var named = new List<(ISymbol Symbol, string File, int Line)>();
var uses = new List<(ISymbol Symbol, string File, int Line)>();
var overrides = new List<(ISymbol Member, ISymbol Overridden)>();
foreach (var tree in trees)
{
    var model = compilation.GetSemanticModel(tree);
    var nodes = tree.GetRoot().DescendantNodes().ToList();
    units[tree.FilePath] = nodes.Where(it => it is BaseTypeDeclarationSyntax or BaseMethodDeclarationSyntax or DelegateDeclarationSyntax)
        .Select(it => it.GetLocation().GetLineSpan())
        .Select(it => new[] { it.StartLinePosition.Line + 1, it.EndLinePosition.Line + 1 }).ToList();
    foreach (var declared in nodes.OfType<MemberDeclarationSyntax>().Select(it => model.GetDeclaredSymbol(it)).OfType<ISymbol>())
    {
        foreach (var overridden in Overridden(declared))
        {
            uses.Add((overridden, tree.FilePath, Start(declared.Locations[0]).Line));
            overrides.Add((declared, overridden));
        }
    }
    foreach (var name in nodes.OfType<SimpleNameSyntax>().Where(it => !it.IsVar))
    {
        var symbol = model.GetSymbolInfo(name).Symbol;
        symbol = symbol is IMethodSymbol { MethodKind: MethodKind.Constructor } ? symbol.ContainingType : symbol;
        if (symbol != null)
            named.Add((((symbol as IMethodSymbol)?.ReducedFrom ?? symbol).OriginalDefinition, tree.FilePath, Start(name.GetLocation()).Line));
    }
}
// A rename also reaches a member's overrides, and the calls that may dispatch to it.
var callers = named.ToLookup(use => use.Symbol, SymbolEqualityComparer.Default);
uses.AddRange(named.Concat(overrides.SelectMany(it => callers[it.Overridden].Select(use => (it.Member, use.File, use.Line)))));

var random = new Random(1);
var cases = uses.GroupBy(use => use.Symbol, SymbolEqualityComparer.Default)
    .Select(used => (Symbol: used.Key, Group: GroupOf(used.Key), At: used.Key.Locations.FirstOrDefault(it => it.IsInSource), Uses: used))
    .Where(it => it.Group != null && it.At != null && it.Uses.Any(use => use.File != it.At.SourceTree.FilePath))
    .GroupBy(it => it.Group).SelectMany(group => group.OrderBy(_ => random.Next()).Take(Each))
    .Select(it => new
    {
        @group = it.Group, name = it.Symbol.Name, file = it.At.SourceTree.FilePath, line = Start(it.At).Line, column = Start(it.At).Column,
        uses = it.Uses.Select(use => (use.File, use.Line)).Distinct().Select(use => new object[] { use.File, use.Line }),
    });
Console.WriteLine(JsonSerializer.Serialize(new { units, cases }));

static (int Line, int Column) Start(Location location)
{
    var start = location.GetLineSpan().StartLinePosition;
    return (start.Line + 1, start.Character);
}

static IEnumerable<ISymbol> Overridden(ISymbol member)
{
    ISymbol direct = (member as IMethodSymbol)?.OverriddenMethod ?? (ISymbol)(member as IPropertySymbol)?.OverriddenProperty;
    var implemented = (member.ContainingType?.AllInterfaces ?? []).SelectMany(it => it.GetMembers())
        .Where(it => SymbolEqualityComparer.Default.Equals(member.ContainingType.FindImplementationForInterfaceMember(it), member));
    return implemented.Concat(direct == null ? [] : Overridden(direct).Append(direct)).Select(it => it.OriginalDefinition);
}

static string GroupOf(ISymbol symbol) => symbol switch
{
    INamedTypeSymbol { IsAnonymousType: false } => "type",
    IMethodSymbol { MethodKind: MethodKind.Ordinary } => "method",
    IFieldSymbol or IPropertySymbol or IEventSymbol => "field",
    _ => null,
};

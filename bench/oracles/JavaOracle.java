// Usage: java JavaOracle.java DIR. Prints javac's definitions and call sites for DIR (see callgraph_score.py) as JSON.
// Overloads are one definition, and a class is one with its constructors. Lambdas are charged to the code around them.

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Collectors;
import javax.lang.model.element.*;
import javax.tools.*;

public class JavaOracle extends TreePathScanner<Void, Integer> {
  record Definition(String file, String name, String kind, List<List<Long>> spans, Integer parent, int owner) {}

  record Site(int caller, long line, String name, Element target, boolean isCall) {}

  final List<Definition> definitions = new ArrayList<>();
  final List<Site> sites = new ArrayList<>();
  final Map<Element, Integer> indexOf = new HashMap<>();
  final Map<String, Integer> overloads = new HashMap<>();
  Trees trees;
  CompilationUnitTree unit;

  public static void main(String[] arguments) throws IOException {
    Path root = Path.of(arguments[0]).toRealPath();
    List<Path> files;
    try (var all = Files.walk(root)) {
      files = all.filter(path -> path.toString().endsWith(".java") && !path.endsWith("module-info.java"))
          .filter(path -> !root.relativize(path).toString().contains("src/test/")).sorted().toList();
    }
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    var manager = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
    // Dependencies are not installed, so attribution has to go on past errors.
    var options = List.of("-proc:none", "-XDshould-stop.ifError=FLOW");
    var task = (JavacTask) compiler.getTask(null, manager, ignored -> {}, options, null, manager.getJavaFileObjectsFromPaths(files));
    var units = task.parse();
    task.analyze();
    JavaOracle oracle = new JavaOracle();
    oracle.trees = Trees.instance(task);
    for (CompilationUnitTree unit : units) {
      oracle.unit = unit;
      String file = root.relativize(Path.of(unit.getSourceFile().toUri())).toString();
      int index = oracle.definitions.size();
      oracle.definitions.add(new Definition(file, "__file__", "file", List.of(oracle.span(unit)), null, index));
      oracle.scan(unit, index);
    }
    oracle.print();
  }

  boolean isWritten(Tree tree) {
    return trees.getSourcePositions().getEndPosition(unit, tree) >= 0;
  }

  List<Long> span(Tree tree) {
    SourcePositions positions = trees.getSourcePositions();
    LineMap lines = unit.getLineMap();
    return List.of(lines.getLineNumber(Math.max(0, positions.getStartPosition(unit, tree))),
        lines.getLineNumber(Math.max(0, positions.getEndPosition(unit, tree))));
  }

  int define(Tree tree, String name, String kind, int scope) {
    Element element = trees.getElement(getCurrentPath());
    String key = System.identityHashCode(element.getEnclosingElement()) + " " + scope + " " + name;
    int index = overloads.computeIfAbsent(key, ignored -> {
      int owner = kind.equals("constructor") ? scope : definitions.size();
      definitions.add(new Definition(definitions.get(scope).file, name, kind, new ArrayList<>(), scope, owner));
      return definitions.size() - 1;
    });
    definitions.get(index).spans.add(span(tree));
    indexOf.put(element, index);
    return index;
  }

  void site(Tree tree, int scope, String name, Element target, boolean isCall) {
    if (isWritten(tree)) sites.add(new Site(definitions.get(scope).owner, span(tree).get(0), name, target, isCall));
  }

  @Override
  public Void visitClass(ClassTree tree, Integer scope) {
    String name = tree.getSimpleName().toString();
    return super.visitClass(tree, name.isEmpty() ? scope : define(tree, name, "class", scope));
  }

  @Override
  public Void visitMethod(MethodTree tree, Integer scope) {
    if (!isWritten(tree) || trees.getElement(getCurrentPath()) == null) return null;
    boolean constructs = tree.getName().contentEquals("<init>");
    String kind = constructs ? "constructor" : tree.getBody() == null ? "signature" : "method";
    return super.visitMethod(tree, define(tree, constructs ? kind : tree.getName().toString(), kind, scope));
  }

  @Override
  public Void visitMethodInvocation(MethodInvocationTree tree, Integer scope) {
    String name = tree.getMethodSelect() instanceof MemberSelectTree member
        ? member.getIdentifier().toString() : tree.getMethodSelect().toString();
    site(tree, scope, name, trees.getElement(getCurrentPath()), true);
    return super.visitMethodInvocation(tree, scope);
  }

  @Override
  public Void visitNewClass(NewClassTree tree, Integer scope) {
    Element created = trees.getElement(new TreePath(getCurrentPath(), tree.getIdentifier()));
    // An enum's constants are not written as calls.
    if (created != null && created.getKind() != ElementKind.ENUM) site(tree, scope, created.getSimpleName().toString(), created, true);
    return super.visitNewClass(tree, scope);
  }

  @Override
  public Void visitMemberReference(MemberReferenceTree tree, Integer scope) {
    site(tree, scope, tree.getName().toString(), null, false);
    return super.visitMemberReference(tree, scope);
  }

  void print() {
    List<String> defined = new ArrayList<>();
    for (Definition it : definitions) {
      String label = it.parent == null ? "(file)" : it.name;
      defined.add(("{\"file\":\"%s\",\"name\":\"%s\",\"label\":\"%s\",\"kind\":\"%s\",\"spans\":%s,\"parent\":%s,"
          + "\"owner\":%d,\"callee\":%7$d}").formatted(it.file, it.name, label, it.kind, it.spans, it.parent, it.owner));
    }
    String called = sites.stream().map(it -> {
      boolean constructs = it.target != null && it.target.getKind() == ElementKind.CONSTRUCTOR;
      Integer target = indexOf.get(constructs ? it.target.getEnclosingElement() : it.target);
      boolean isKnown = target != null || it.target instanceof ExecutableElement || it.target instanceof TypeElement;
      return "{\"caller\":%d,\"line\":%d,\"name\":\"%s\",\"state\":\"%s\",\"targets\":[%s]}".formatted(
          it.caller, it.line, it.name, !it.isCall ? "value" : isKnown ? "resolved" : "open", target == null ? "" : target);
    }).collect(Collectors.joining(","));
    System.out.println("{\"definitions\":[" + String.join(",", defined) + "],\"sites\":[" + called + "]}");
  }
}

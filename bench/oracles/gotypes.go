// Usage: go run gotypes.go DIR, where DIR is a module; its dependencies are not read. Prints the definitions and call sites that go/types
// finds in DIR (see callgraph_score.py) as JSON. A composite literal or a conversion counts as a call of its named type.
package main

import (
	"encoding/json"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
)

type object = map[string]any

var (
	files       = token.NewFileSet()
	definitions []object
	sites       []object
	targets     []types.Object
	// The instances of a generic function share the place where it is written.
	indexAt = map[token.Position]int{}
)

func main() {
	root, err := filepath.Abs(os.Args[1])
	check(err)
	check(os.Chdir(root))
	manifest, err := os.ReadFile("go.mod")
	check(err)
	_, declared, _ := strings.Cut(string(manifest), "module ")
	own := &module{root, strings.Fields(declared)[0], importer.ForCompiler(files, "source", nil), map[string]*types.Package{}}
	check(filepath.WalkDir(root, func(folder string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		own.load(folder)
		return nil
	}))
	for index, site := range sites {
		site["state"], site["targets"] = "resolved", []int{}
		if targets[index] == nil {
			site["state"] = "indirect"
		} else if target, found := indexAt[files.Position(targets[index].Pos())]; found && targets[index].Pos().IsValid() {
			site["targets"] = []int{target}
		} else if _, isVariable := targets[index].(*types.Var); isVariable {
			site["state"] = "indirect"
		}
	}
	check(json.NewEncoder(os.Stdout).Encode(object{"definitions": definitions, "sites": sites}))
}

type module struct {
	root, path string
	standard   types.Importer
	loaded     map[string]*types.Package
}

func (m *module) Import(path string) (*types.Package, error) {
	if rest, isOwn := strings.CutPrefix(path+"/", m.path+"/"); isOwn {
		return m.load(filepath.Join(m.root, rest)), nil
	}
	if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") {
		return nil, fs.ErrNotExist
	}
	return m.standard.Import(path)
}

// load checks and walks a folder's package once. Errors come from the missing dependencies, and are passed over.
func (m *module) load(folder string) *types.Package {
	if m.loaded[folder] != nil {
		return m.loaded[folder]
	}
	found, _ := build.ImportDir(folder, 0)
	var parsed []*ast.File
	for _, name := range found.GoFiles {
		file, err := parser.ParseFile(files, filepath.Join(folder, name), nil, 0)
		check(err)
		parsed = append(parsed, file)
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	m.loaded[folder], _ = (&types.Config{Importer: m, Error: func(error) {}}).Check(folder, files, parsed, info)
	for index, file := range parsed {
		path, _ := filepath.Rel(m.root, filepath.Join(folder, found.GoFiles[index]))
		ast.Walk(walker{info, path, nil}.define(file, &ast.Ident{Name: "__file__"}, "file"), file)
	}
	return m.loaded[folder]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type walker struct {
	info  *types.Info
	path  string
	scope any
}

func (w walker) define(node ast.Node, name *ast.Ident, kind string) walker {
	index := len(definitions)
	indexAt[files.Position(name.Pos())] = index
	span := []int{files.Position(node.Pos()).Line, files.Position(node.End()).Line}
	definitions = append(definitions, object{
		"file": w.path, "name": name.Name, "label": name.Name, "kind": kind, "spans": [][]int{span},
		"parent": w.scope, "owner": index, "callee": index,
	})
	return walker{w.info, w.path, index}
}

func (w walker) site(callee ast.Expr) {
	switch callee := ast.Unparen(callee).(type) {
	case *ast.SelectorExpr:
		w.site(callee.Sel)
	case *ast.IndexExpr:
		w.site(callee.X)
	case *ast.IndexListExpr:
		w.site(callee.X)
	case *ast.Ident:
		sites = append(sites, object{"caller": w.scope, "line": files.Position(callee.Pos()).Line, "name": callee.Name})
		targets = append(targets, w.info.Uses[callee])
	}
}

func (w walker) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.FuncDecl:
		return w.define(node, node.Name, "function")
	case *ast.TypeSpec:
		return w.define(node, node.Name, "class")
	case *ast.InterfaceType:
		for _, method := range node.Methods.List {
			for _, name := range method.Names {
				w.define(method, name, "signature")
			}
		}
	case *ast.AssignStmt:
		name, isName := node.Lhs[0].(*ast.Ident)
		if _, isFunction := node.Rhs[0].(*ast.FuncLit); isFunction && isName && node.Tok == token.DEFINE {
			return w.define(node, name, "function")
		}
	case *ast.ValueSpec:
		if len(node.Values) == 1 {
			if _, isFunction := node.Values[0].(*ast.FuncLit); isFunction {
				return w.define(node, node.Names[0], "function")
			}
		}
	case *ast.CallExpr:
		w.site(node.Fun)
	case *ast.CompositeLit:
		w.site(node.Type)
	}
	return w
}

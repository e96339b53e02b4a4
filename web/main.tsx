import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import { embedded } from "./api/embedded";
import { Dashboard } from "./dashboard";
import { File } from "./file";
import "./style/tokens.css";
import "./style/frame.css";
import "./style/parts.css";
import "./style/figures.css";

render(embedded ? <File file={embedded} /> : <Dashboard />, document.getElementById("app") ?? document.body);

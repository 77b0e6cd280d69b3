import "./view/index.js";

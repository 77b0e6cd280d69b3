import{S as c,j as a,k as b}from"./static/chunk-NL3XLNSX.js";export{a as CasementError,b as Client,c as prepare};

import{D as c,j as a,k as b}from"./static/chunk-NFONSFQP.js";export{a as CasementError,b as Client,c as prepare};

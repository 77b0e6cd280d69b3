import{D as c,j as a,k as b}from"./static/chunk-GANRWKVN.js";export{a as CasementError,b as Client,c as prepare};

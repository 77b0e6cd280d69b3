import{U as c,j as a,k as b}from"./static/chunk-OZVR55A6.js";export{a as CasementError,b as Client,c as prepare};

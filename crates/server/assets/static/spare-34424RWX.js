import{a,b,c}from"./chunk-7NYDX3G2.js";import"./chunk-I5BMBCQ6.js";export{b as Spare,a as canKeepSpare,c as prepare};
